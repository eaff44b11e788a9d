-- Times a workload plain, traced, coarsely traced and under Lua's own hook, in turns inside one
-- process. Prints a line for each round: the last three, over the first.
-- The variables ROUNDS and WORK give their number and an expression. Recordings go to `rounds`.
dofile((arg[0]:gsub("trace.lua$", "workloads.lua")))
local bench, vmtap = require "bench", require "vmtap"
local work = assert(load(os.getenv "WORK"))

local function recorder(trace)
  return {
    start = function(round)
      assert(vmtap.start {trace = trace, path = ("rounds/%s-%d.rec"):format(trace, round)})
    end,
    stop = function() assert(vmtap.stop()) end,
  }
end

local function nothing() end
local ways = {
  {start = nothing, stop = nothing},
  recorder(true),
  recorder "coarse",
  {start = function() debug.sethook(nothing, "cr") end, stop = debug.sethook},
}

for round = 1, tonumber(os.getenv "ROUNDS") do
  local times = {}
  for turn = round, round + #ways - 1 do
    local way = (round % 2 == 0 and turn or -turn) % #ways + 1
    collectgarbage()
    ways[way].start(round)
    local start = bench.now()
    work()
    times[way] = bench.now() - start
    ways[way].stop()
  end
  print(times[2] / times[1], times[3] / times[1], times[4] / times[1])
end
