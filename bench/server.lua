-- Runs each line of its input, and prints the result.
dofile((arg[0]:gsub("server.lua$", "workloads.lua")))

for line in io.lines() do
  local result = assert(load("return " .. line) or load(line))()
  io.stdout:write((tostring(result):gsub("\n", " ")), "\n")
  io.stdout:flush()
end
