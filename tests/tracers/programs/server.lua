-- Works at depth 30, under a loop that returns only when the file `stop` exists.

local function leaf() end

local function left()
    leaf()
    error("left")
end

local function right()
    while true do
        leaf()
        coroutine.yield()
    end
end

local function serve()
    local resume = coroutine.wrap(right)
    io.open("serving", "w"):close()
    while not io.open("stop") do
        for _ = 1, 20 do
            pcall(left)
            resume()
        end
        -- Leaves the CPU to the tracers.
        io.popen("sleep 0.02"):close()
    end
end

local function descend(depth)
    if depth == 30 then serve() else descend(depth + 1) end
end

descend(1)
print("stopped")
