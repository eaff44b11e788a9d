-- A little of everything, in known amounts.
local vmtap = require "vmtap"

local function leaf() end

local function nap()
  os.execute("sleep 0.1")
end

local function recurse(n)
  if n == 0 then nap() else recurse(n - 1) end
end

local function doomed()
  nap()
  error(false)
end

local function sleeper()
  coroutine.yield()
end

local function writer()
  local file = io.open("/dev/null", "w")
  file:setvbuf("no")
  for _ = 1, 25 do file:write("x") end
  file:close()
end

local function keeper()
  Kept = {}
  for i = 1, 100 do Kept[i] = {} end
end

local function waster()
  for _ = 1, 300 do local _ = {} end
end

local function texts()
  for i = 1, 50 do local _ = "a string that is too long for Lua to intern it " .. i end
end

local function first()
  local next = vmtap.schedule("second")
  nap()
  return next
end

local co = coroutine.create(sleeper)
coroutine.resume(co)
for _ = 1, 7 do leaf() end
recurse(3)
pcall(doomed)
coroutine.resume(co)
co = nil
writer()
keeper()
waster()
texts()
load("return 1", "=good")
load("return 1", "=good")
load("return return", "=bad")
vmtap.mark("stage", "half way")
vmtap.cancel(vmtap.schedule("dropped"))
vmtap.run(vmtap.run(vmtap.schedule("first"), first), leaf)
local queue = vmtap.counter("queue")
for _, length in ipairs {5, -3, 40, 7} do queue:reset(length) end
for _ = 1, 3 do collectgarbage() end
