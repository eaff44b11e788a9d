-- What host.c runs.
local work = require "work"

function first() work.during(0.15, work.spin) end
function second() work.during(0.15, work.spin) end
function nested() call_inner "second" end
function reentering() coroutine.wrap(function() call_main "second" first() end)() end

function yielding()
  for _ = 1, 3 do first() coroutine.yield() end
end

function hooked()
  local kept = {}
  for index = 1, 1e4 do kept[index] = {} end
  first()
  for _ = 1, 7 do call_inner "collectgarbage" end
end
