-- Work for the tests. It is measured in CPU time, so a busy machine gets as many samples.
local work = {}

-- Calls `step` until the process has had that much more of a CPU.
function work.during(seconds, step)
  local stop = os.clock() + seconds
  repeat step() until os.clock() > stop
end

function work.spin()
  local x = 1
  for _ = 1, 2e4 do x = (x * 1.0001 + 0.5) % 1000 end
  return x
end

return work
