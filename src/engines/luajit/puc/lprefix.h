/* PUC Lua's glue includes this first. LuaJIT needs nothing here. */
