-- A program with tasks, marks, counters, coroutines, errors, garbage, and names meant to break things.
local vmtap = require "vmtap"

local names = {
  "a;b", "new\nline", 'quote" back\\slash', "</script><b>&amp;", "esc\27[31m", "emoji \u{1F525}",
  "invalid \xff\xc3", "ends in 12",
}

local function named(name)
  local source = ("return { [%q] = function(next, n) return next(n) + 1 end }"):format(name)
  return assert(load(source, "=" .. name))()[name]
end

local function fib(n)
  return n < 2 and n or fib(n - 1) + fib(n - 2)
end

local kept = {}
local function work(n)
  local sum = 0
  for i = 1, 200000 do sum = sum + i % 7 end
  for i = 1, 100 do kept[i] = ("x"):rep(i * 20) end
  pcall(error, "caught")
  return sum + coroutine.wrap(function() coroutine.yield(fib(n)) end)()
end

local turns = vmtap.counter('turns "so far"')
local queue = {}
local function later(index)
  queue[#queue + 1] = { vmtap.schedule(names[index]), function()
    turns:add()
    vmtap.mark(names[index], names[#names + 1 - index])
    named(names[index])(work, 10)
    if names[index + 1] then later(index + 1) end
  end }
end

later(1)
for _, task in ipairs(queue) do vmtap.run(task[1], task[2]) end
collectgarbage()
