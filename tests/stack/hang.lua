-- hang.lua HOW: prints `ready`, and hangs in a coroutine. The tests know its lines.
local function ready() print("ready") io.stdout:flush() end
local hangs = {}
function hangs.read()
    ready()
    io.read()
end
function hangs.loop()
    ready()
    local count = 0
    while true do count = count + 1 end
end
function hangs.find()
    local text, pattern = ("a"):rep(60), ("a*"):rep(30) .. "b"
    ready()
    text:find(pattern)
end
local function a2() return 1 end
local function a1() return a2() + 1 end
local function b2() return 2 end
local function b1() return b2() + 2 end
function hangs.busy()
    ready()
    while true do
        a1()
        b1()
    end
end
local function job()
    hangs[arg[1]]()
end
assert(coroutine.resume(coroutine.create(job)))
