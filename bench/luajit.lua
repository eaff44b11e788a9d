-- luajit.lua time WORKLOAD [jit.p]   prints the seconds that a workload takes
-- luajit.lua split NAME              prints the share of `first` in a mix, by the clock
local ffi = require "ffi"
ffi.cdef [[
  struct timespec { long seconds, nanoseconds; };
  int clock_gettime(int clock, struct timespec *time);
  void *memchr(const void *bytes, int byte, size_t count);
]]

local moment = ffi.new "struct timespec"
local function now()
  ffi.C.clock_gettime(1, moment)
  return tonumber(moment.seconds) + tonumber(moment.nanoseconds) / 1e9
end

local workloads = {}

-- Compiled loops, whose calls are inlined.
function workloads.spectral(scale)
  local function entry(i, j) return 1 / ((i + j - 1) * (i + j - 2) / 2 + i) end
  local function multiply(from, to)
    for i = 1, #from do
      local sum = 0
      for j = 1, #from do sum = sum + from[j] * entry(i, j) end
      to[i] = sum
    end
  end
  local u, v = {}, {}
  for i = 1, 500 do u[i] = 1 end
  for _ = 1, 100 * scale do multiply(u, v) multiply(v, u) end
end

-- Nothing but calls.
function workloads.fib(scale)
  local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
  for _ = 1, 100 * scale do fib(25) end
end

-- Nothing but allocation and collection.
function workloads.trees(scale)
  local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
  for _ = 1, 300 * scale do tree(12) end
end

-- A real program from its start, when most of the time is the JIT's own.
function workloads.luacheck(scale)
  local source = assert(io.open "/usr/share/lua/5.1/pl/xml.lua"):read "*a"
  for _ = 1, math.ceil(4 * scale) do require "luacheck".check_strings {source} end
end

local function spin(count)
  local x = 1
  for _ = 1, count do x = (x * 1.0001 + 0.5) % 1000 end
  return x
end

local zeros, live = ffi.new("char[?]", 2 ^ 21), {}
local splits = {
  loops = function() return spin(3e4) + 1 end,
  ffi = function() return ffi.C.memchr(zeros, 1, 2 ^ 21) ~= nil end,
  gc = function() collectgarbage() end,
}

local function split(work)
  local function first() work() end
  local function second() return spin(1e4) + 1 end
  for i = 1, 3000 do live[i] = {} end
  local spent, all, stop = 0, 0, now() + 1
  repeat
    local start = now()
    first()
    local middle = now()
    second()
    local finish = now()
    spent, all = spent + middle - start, all + finish - start
  until finish > stop
  return 100 * spent / all
end

-- The empty call has no time to speak of, so no clock is needed.
local function beside_empty()
  local function first(x) return math.sin(x) + math.exp(x % 2) + math.log(x + 2) end
  local function second() end
  local x, stop = 1, now() + 1
  repeat
    for _ = 1, 1e4 do x = first(x) second() end
  until now() > stop
  return 100
end

if arg[1] == "split" then
  print(splits[arg[2]] and split(splits[arg[2]]) or beside_empty())
else
  if arg[3] == "jit.p" then require "jit.p".start("fi1", "/dev/null") end
  local start = now()
  workloads[arg[2]](tonumber(os.getenv "SCALE" or 1))
  print(now() - start)
end
