-- Every way that a Lua stack changes. Its calls are the same in each run.

local function fib(n)
    if n < 2 then return n end
    return fib(n - 1) + fib(n - 2)
end

local function count_down(n)
    if n > 0 then return count_down(n - 1) end
end

local function dive(n)
    if n == 0 then error("bottom") end
    return 1 + dive(n - 1)
end

local function leaf() end

local function worker()
    leaf()
    coroutine.yield()
    leaf()
end

-- It goes on under another resumer than the one that started it.
local function foreman(workers)
    for _, thread in ipairs(workers) do coroutine.resume(thread) end
end

local function closes()
    local _ <close> = setmetatable({}, {__close = leaf})
    coroutine.yield()
end

local function catches()
    pcall(function()
        coroutine.yield()
        dive(2)
    end)
    leaf()
    dive(1)
end

fib(12)
count_down(500)
for depth = 0, 5 do xpcall(dive, leaf, depth) end
pcall(dive, 1100)
leaf()

local workers = {}
for number = 1, 1000 do
    workers[number] = coroutine.create(worker)
    coroutine.resume(workers[number])
end
coroutine.wrap(foreman)(table.move(workers, 1, 900, 1, {}))
workers = nil
collectgarbage()

local thread = coroutine.create(closes)
coroutine.resume(thread)
coroutine.close(thread)
thread = coroutine.create(catches)
coroutine.resume(thread)
coroutine.resume(thread)

string.gsub("callbacks from C", "%w", leaf)
load("local f = ...; f()", "=loaded")(leaf)
assert(require("dkjson").decode('{"list": [1, 2.5, "three", {"four": null}]}').list[2] == 2.5)
