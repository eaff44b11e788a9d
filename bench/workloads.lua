-- What the benchmarks run, as globals. The arguments are those of the luacheck command.
local main = table.remove(arg, 1)

function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

-- The luacheck command, from its first require on. Returns what it printed.
function luacheck()
  local printed, stdout, exit = {}, io.stdout, os.exit
  for name in pairs(package.loaded) do
    if name:find("^luacheck") or name == "argparse" then package.loaded[name] = nil end
  end
  io.stdout = {write = function(_, text) printed[#printed + 1] = text end}
  os.exit = coroutine.yield
  coroutine.wrap(dofile)(main)
  io.stdout, os.exit = stdout, exit
  return table.concat(printed)
end

-- luacheck's analysis of one small module: short enough that two runs meet the same noise.
local source
function luacheck_module()
  source = source or assert(io.open("/usr/share/lua/5.1/pl/class.lua")):read("a")
  return require("luacheck").check_strings {source}
end

function luacheck_modules(count)
  for _ = 1, count do luacheck_module() end
end

-- Calls a leaf over and over, so that the stack is 15 or 16 frames deep. `depth` is this frame's.
function deep(calls, depth)
  local function leaf() end
  if depth < 15 then return (deep(calls, depth + 1)) end
  for _ = 1, calls do leaf() end
end
