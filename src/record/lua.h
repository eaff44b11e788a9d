/* `vmtap record --lua`: has the dynamic loader prefer the probed liblua5.4.so.0 to the system's. */
#ifndef VMT_RECORD_LUA_H
#define VMT_RECORD_LUA_H

/* Sets this process's environment, for its children. Returns an exit status. */
int vmt_use_probed_lua(void);

#endif
