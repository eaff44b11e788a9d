# Builds one Lua from the folder that prepare.sh made, where it runs. Each file is compiled once,
# for both the interpreter and the library.
#
#   make -f version.mk version=5.1 includes=-I... libvmtap=ARCHIVE lua library.so walker.so
#
# `stock=yes` is for a folder that was not patched.
glue := $(dir $(lastword $(MAKEFILE_LIST)))
quiet = $(if $(filter 1,$(V)),,@echo '  $1 lua$(version)/$@';)

# As Debian builds them.
defines_5.3 = -DLUA_COMPAT_5_2
defines_5.4 = -DLUA_COMPAT_5_3
compile = $(CC) -std=gnu11 $(warnings) -fPIC -fno-semantic-interposition -MMD -MP -DLUA_USE_POSIX \
	-DLUA_USE_DLOPEN $(defines_$(version)) -I. -I$(glue) $(includes) $(CPPFLAGS) $(CFLAGS)
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(libvmtap) $(LIBS) -pthread -lm

# For the glue only: 5.1 is older than some of them.
warnings = $(if $(filter ltap%,$(<F)),-Wall,-w)

others = lua.c luac.c ltests.c
sources = $(wildcard l*.c $(if $(stock),,$(glue)ltap*.c))
objects = $(patsubst %.c,%.o,$(filter-out $(others),$(notdir $(sources))))
vpath ltap%.c $(glue)

lua: lua.o $(objects) $(libvmtap)
	$(call quiet,CCLD    )$(link) -rdynamic $(readline_libs)

# libvmtap is linked in and hidden, so the library is one file that needs no search path of its own.
# A program may unload it while the timer thread runs its code, hence nodelete.
library.so: $(objects) $(libvmtap) library.map
	$(call quiet,CCLD    )$(link) -shared -Wl,-soname,liblua$(version).so.0,-z,nodelete \
		-Wl,--version-script=library.map
library.map: $(glue)library/liblua.map
	@sed 's/^LUA_5.4/LUA_$(version)/' $< >$@

walker.so: ltapwalk.c
	$(call quiet,CCLD    )$(compile) -MF walker.d -DVMTAP_PLUGIN -shared $(LDFLAGS) -o $@ $<

lua.o: lua.c
	$(call quiet,CC      )$(compile) $(readline_cppflags) -c $<
%.o: %.c
	$(call quiet,CC      )$(compile) -c $<

-include $(wildcard *.d)
