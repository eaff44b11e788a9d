-- A target for attaching. Thirty frames down, under a loop that never returns, it runs each line of
-- its input as Lua and answers `done`.
local function work(rounds)
  local sum = 0
  for round = 1, rounds do sum = sum + round % 7 end
  return sum
end

function spin(seconds)
  local stop = os.clock() + seconds
  while os.clock() < stop do work(2000) end
end

function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function inside()
  while true do coroutine.yield()() end
end

local function generator()
  inside()
end

-- Suspended two frames deep since before any tracer came.
in_coroutine = coroutine.wrap(generator)
in_coroutine()

local function serve()
  io.stdout:setvbuf("line")
  print("ready")
  while true do
    local line = io.read()
    if not line then os.exit(0) end
    assert(load("local function job() " .. line .. " end job()", "=input"))()
    print("done")
  end
end

local function descend(depth)
  if depth == 1 then serve() else descend(depth - 1) end
end

descend(30)
