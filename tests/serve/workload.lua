-- Reads a line at a time: `go` allocates the same each time, `spin` never ends, and `quit` ends.
local function make()
    for _ = 1, 1000 do
        local _ = { 1, 2, 3 }
    end
end
local function step() end
local function spin()
    while true do step() end
end
io.stdout:setvbuf("line")
print("ready")
for line in io.lines() do
    if line == "quit" then break end
    if line == "spin" then spin() end
    make()
    print("done")
end
