-- What version-1.recording holds: vmtap record --trace --alloc=4k -- vmtap-lua version-1.lua
local vmtap = require "vmtap"
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
local function fill() return ("x"):rep(100000) end
vmtap.counter("rows"):reset(42)
vmtap.run(vmtap.schedule("job"), fib, 10)
KEPT = fill()
collectgarbage()
vmtap.mark("done", "version 1")
