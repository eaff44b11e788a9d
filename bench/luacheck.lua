-- luacheck.lua FILE: luacheck as a library, which needs no C module and so runs on any Lua.

-- From 5.5 a loop may not assign to its variable, so a file that does is given a copy to assign to.
if _VERSION >= "Lua 5.5" then
  table.insert(package.searchers, 2, function(name)
    local path = assert(package.searchpath(name, package.path))
    return loadfile(path) or assert(load(
      (io.open(path):read("a"):gsub("for ([%w_]+)[^\n]* do%f[\n]", "%0 local %1 = %1")), "@" .. path))
  end)
end

local report = require("luacheck").check_strings {assert(io.open((...))):read("*a")}
assert(report.fatals == 0 and report.warnings > 0)
