-- A server for the benchmarks: runs each line of its input, and prints the result.
local main = table.remove(arg, 1)
local answers = io.stdout

function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

-- The luacheck command, from its first require on. Returns what it printed.
function luacheck()
  local printed, exit = {}, os.exit
  for name in pairs(package.loaded) do
    if name:find("^luacheck") or name == "argparse" then package.loaded[name] = nil end
  end
  io.stdout = {write = function(_, text) printed[#printed + 1] = text end}
  os.exit = coroutine.yield
  coroutine.wrap(dofile)(main)
  io.stdout, os.exit = answers, exit
  return table.concat(printed)
end

-- Calls a leaf over and over, so that the stack is 15 or 16 frames deep.
function deep(calls, depth)
  local function leaf() end
  depth = depth or 4 -- the interpreter, this file, the line, and this call
  if depth < 15 then return (deep(calls, depth + 1)) end
  for _ = 1, calls do leaf() end
end

function recorded(options, work)
  local vmtap = require "vmtap"
  assert(vmtap.start(options))
  work()
  assert(vmtap.stop())
end

for line in io.lines() do
  local result = assert(load("return " .. line) or load(line))()
  answers:write((tostring(result):gsub("\n", " ")), "\n")
  answers:flush()
end
