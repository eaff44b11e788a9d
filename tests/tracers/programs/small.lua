-- Little enough to follow by eye: one slow call, one error, one big string and three collections.

local function quick() end

local function sleepy()
    os.execute("sleep 0.5")
end

local function fails()
    error("expected")
end

local function builds()
    local text = string.rep("x", 1000000)
    return text
end

local function tables()
    for _ = 1, 100 do
        local _ = {}
    end
end

local function idle()
    coroutine.yield()
end

collectgarbage("stop")
local resume = coroutine.wrap(idle)
resume()
for _ = 1, 7 do quick() end
sleepy()
resume()
pcall(fails)
builds()
tables()
for _ = 1, 3 do collectgarbage() end
os.exit(3, true)
