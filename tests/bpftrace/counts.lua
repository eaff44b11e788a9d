-- Calls whose counts follow from arithmetic. The arguments are a depth and a number of tail calls.
local depth, tails = tonumber(arg[1]), tonumber(arg[2])

local function leaf() end

local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

-- With no argument, a frame takes one of the million slots that a Lua stack may have.
local left
local function dive()
  if left == 0 then error(false) end
  left = left - 1
  dive()
end

local function catcher(n)
  left = n
  pcall(dive)
  leaf()
end

local function spin(n)
  if n == 0 then leaf() return end
  return spin(n - 1)
end

local function body()
  leaf()
  coroutine.yield()
  leaf()
end

local function thrower()
  coroutine.yield()
  error(false)
end

local function middle()
  coroutine.resume(coroutine.create(body))
  leaf()
end

local function together()
  local all = {}
  for i = 1, 1000 do
    all[i] = coroutine.create(body)
    coroutine.resume(all[i])
  end
  for i = 1, 1000 do coroutine.resume(all[i]) end
end

-- More threads than a map has room for, so one key left behind by each would fill it.
local function churn()
  for i = 1, 5000 do
    local failing, closed = coroutine.create(thrower), coroutine.create(body)
    coroutine.resume(failing)
    coroutine.resume(failing)
    coroutine.resume(closed)
    if i % 2 == 0 then coroutine.close(closed) end
    if i % 100 == 0 then collectgarbage() end
  end
  leaf()
end

local function deep()
  left = depth
  pcall(dive)
  leaf()
end

fib(15)
for _ = 1, 100 do catcher(0) catcher(2) end
spin(tails)
together()
churn()
coroutine.resume(coroutine.create(middle))
deep()
