-- What places.recording holds: vmtap record --trace -- vmtap-lua places.lua
local vmtap = require "vmtap"
local one, other = load("return", "@one/same.lua"), load("return", "@other/same.lua")
local resume = coroutine.wrap(vmtap.run)
resume(vmtap.schedule("job"), function() one(); coroutine.yield(); other(); other() end)
resume()
