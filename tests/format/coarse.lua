-- What coarse.recording holds: vmtap record --trace=coarse -- vmtap-lua coarse.lua
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
fib(10)
collectgarbage()
os.execute "sleep 0.05"
