-- mixed.lua [SCALE]: prints results that must not depend on the JIT or on a sampler.
local ffi, bit = require "ffi", require "bit"
local scale = tonumber(arg[1] or 1)
ffi.cdef [[
  int abs(int); double fmax(double, double);
  void qsort(void *, size_t, size_t, int (*)(const int *, const int *));
]]

-- More live values than there are registers, across calls that are inlined.
local function mix(x, y) return (x * 3 + y) % 1021 end
local function floats(count)
  local a, b, c, d, e, f, g, h, i = 1, 2, 3, 4, 5, 6, 7, 8, 9
  local j, k, l, m, n, o, p, q = 10, 11, 12, 13, 14, 15, 16, 17
  for step = 1, count do
    a = mix(b, step) b = mix(c, a) c = mix(d, b) d = mix(e, c) e = mix(f, d) f = mix(g, e)
    g = mix(h, f) h = mix(i, g) i = mix(j, h) j = mix(k, i) k = mix(l, j) l = mix(m, k)
    m = mix(n, l) n = mix(o, m) o = mix(p, n) p = mix(q, o) q = mix(a, p)
  end
  return a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q
end

local function stir(x, y) return bit.bxor(bit.rol(x, 5), y) + 0 end
local function integers(count)
  local a, b, c, d, e, f, g, h, i, j, k, l = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
  for step = 1, count do
    a, b, c, d, e, f = stir(b, step), stir(c, a), stir(d, b), stir(e, c), stir(f, d), stir(g, e)
    g, h, i, j, k, l = stir(h, f), stir(i, g), stir(j, h), stir(k, i), stir(l, j), stir(a, k)
    if bit.band(a, 7) == 0 then b = stir(b, l) elseif bit.band(a, 7) == 1 then c = stir(c, k) end
  end
  return a, b, c, d, e, f, g, h, i, j, k, l
end

local function ackermann(m, n)
  if m == 0 then return n + 1 end
  if n == 0 then return ackermann(m - 1, 1) end
  return ackermann(m - 1, ackermann(m, n - 1))
end

local Pair = {}
local function pair(x) return setmetatable({x = x}, Pair) end
function Pair.__add(one, other) return pair((one.x + other.x) % 9973) end
function Pair.__concat(one, text) return one.x .. text end
function Pair.__call(one, ...) return one.x + select("#", ...) end
function Pair.__lt(one, other) return one.x < other.x end

local function objects(count)
  local sum, length = pair(0), 0
  for step = 1, count do
    sum = sum + pair(step)
    length = length + #(sum .. "!") + sum(1, 2) + (sum < pair(5000) and 1 or 0)
    if step % 5000 == 0 then getmetatable(newproxy(true)).__gc = function() mix(1, 2) end end
  end
  return sum.x, length
end

local function risky(step) if step % 97 == 0 then error {step} end return step % 5 end
local function errors(count)
  local sum = 0
  local next_value = coroutine.wrap(function() for step = 1, count do coroutine.yield(step) end end)
  for step = 1, count do
    local fine, value = xpcall(risky, function(problem) return problem[1] end, next_value())
    sum = sum + (fine and value or -value) + #(pcall(string.rep, "x", step % 3) and "y" or "")
  end
  return sum
end

local function foreign(count)
  local sum, numbers = 0, ffi.new "int[500]"
  for step = 1, count do
    sum = sum + ffi.C.abs(-step) + ffi.C.fmax(step, 7) + (ffi.C.abs(0) == 0 and 1 or 2)
    numbers[step % 500] = sum % 1009
  end
  ffi.C.qsort(numbers, 500, 4, function(one, other) return one[0] - other[0] end)
  return sum, numbers[250]
end

print(floats(3e5 * scale))
print(integers(3e5 * scale))
print(ackermann(2, 2000 * scale))
print(objects(1e5 * scale))
print(errors(1e5 * scale))
print(foreign(3e5 * scale))
