-- Every way to call a function, in the Lua that 5.1 to 5.5 share. With the argument `count`, a call
-- hook counts the calls of each function here, and they are printed as `LINE CALLS`.
local counts, hook = {}, nil
local here = debug.getinfo(1, "S").source
if ... == "count" then
  hook = function()
    local called = debug.getinfo(2, "S")
    if called.source == here then counts[called.linedefined] = (counts[called.linedefined] or 0) + 1 end
  end
  debug.sethook(hook, "c")
end

local function spawn(body)
  local thread = coroutine.create(body)
  if hook then debug.sethook(thread, hook, "c") end
  return thread
end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local function count(...) return select("#", ...) end
local function tail(n, ...) if n == 0 then return count(...) end return tail(n - 1, ...) end
local function deep(n) if n > 0 then deep(n - 1) end end
local function fall(n) if n == 0 then error("fallen") end fall(n - 1) end
local function handler(message) return message end
local function less(a, b) return a < b end
local function upper(word) return word:upper() end
local function step(limit, last) if last < limit then return last + 1 end end
local meta = {}
function meta.__index(_, key) return key end
function meta.__newindex() end
function meta.__add(_, other) return other end
function meta.__call(_, n) return n end
local object = setmetatable({}, meta)
local function through(n) return object(n) end
local function produce(n) for i = 1, n do coroutine.yield(fib(i % 5)) end end
local function relay(n)
  local inner = spawn(produce)
  while coroutine.resume(inner, n) do coroutine.yield() end
  fall(3)
end
local function failing() fall(40) end

for round = 1, 20 do
  fib(12)
  tail(300, 1, 2, round)
  deep(round * 150)
  collectgarbage("step")
  pcall(fall, round)
  xpcall(failing, handler)
  local numbers = {}
  for i in step, 50, 0 do numbers[i] = i * 37 % 101 end
  table.sort(numbers, less)
  string.gsub("a few short words", "%a+", upper)
  object.absent = object.absent .. (object + through(round))
  local outer = spawn(relay)
  for _ = 1, round do coroutine.resume(outer, 10) end
end

debug.sethook()
for line, calls in pairs(counts) do print(line .. " " .. calls) end
