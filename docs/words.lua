-- Counts the words of a file: words.lua FILE
local function split(line)
    local words = {}
    for word in line:gmatch("%a+") do words[#words + 1] = word:lower() end
    return words
end

local function tally(path)
    local counts = {}
    for line in io.lines(path) do
        for _, word in ipairs(split(line)) do counts[word] = (counts[word] or 0) + 1 end
    end
    return counts
end

local counts = tally(arg[1])
assert(counts.the > 0)
