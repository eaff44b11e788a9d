-- churn.lua SECONDS: multi-value returns, stack growth, errors, coroutines and short-lived code.
local function many(n, ...)
  if n == 0 then return ... end
  return n, many(n - 1, n, ...)
end

local function deep(n)
  if n == 0 then return 0 end
  return 1 + deep(n - 1)
end

local function fail(n)
  local _ <close> = setmetatable({}, { __close = function() deep(5) end })
  if n == 0 then error({}) end
  return fail(n - 1) + 1
end

local function tail(n) if n > 0 then return tail(n - 1) end end

local function generator(n)
  for i = 1, n do
    pcall(function() coroutine.yield(many(i % 8)) fail(2) end)
  end
  error("done")
end

local steps = {
  function() return select("#", many(60)) end,
  function() return coroutine.wrap(deep)(3000) end,
  function() return pcall(fail, 20) end,
  function() return xpcall(fail, debug.traceback, 5) end,
  function() return tail(300) end,
  function()
    local thread = coroutine.create(generator)
    while coroutine.resume(thread, 20) do end
    return coroutine.close(thread)
  end,
  function() return coroutine.wrap(generator)(2) end,
  function() return load("local a = ... return function() return a .. 'x' end")("y")() end,
  function() return setmetatable({}, { __gc = function() many(10) end }) end,
  function() return ("a b c"):gsub("%a", function() return deep(10) end) end,
  function() return table.unpack({}, 1, 5000) end,
}

local stop, rounds = os.clock() + tonumber(arg[1]), 0
repeat
  for _, step in ipairs(steps) do step() end
  rounds = rounds + 1
  if rounds % 50 == 0 then collectgarbage(rounds % 100 == 0 and "generational" or "incremental") end
  if rounds % 20 == 0 then collectgarbage() end
until os.clock() >= stop
print("survived")
