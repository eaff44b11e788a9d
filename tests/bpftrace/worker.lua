-- Works 30 frames deep until the file `stop` exists. Each function has one caller, and they share
-- frame ids. It answers the file `go` with `done` after 0.4 s of work.
local function a2() end
local function a1() a2() end
local function b2() error(false) end
local function b1() b2() end
local function c2() coroutine.yield() end
local function c1() while true do c2() end end
local co = coroutine.create(c1)

local function exists(name)
  local file = io.open(name)
  if file then io.close(file) end
  return file
end

local function work()
  local since
  io.close(io.open("started", "w"))
  while not exists("stop") do
    for _ = 1, 200 do
      a1()
      pcall(b1)
      coroutine.resume(co)
    end
    since = since or exists("go") and os.clock()
    if since and os.clock() - since > 0.4 then
      os.rename("go", "done")
      since = nil
    end
    -- Leave the CPU to others while no test is measuring.
    if not since then os.execute("sleep 0.02") end
  end
end

local function down(n)
  if n == 1 then work() else down(n - 1) end
end

down(30)
print("finished")
