# The whole build for Windows, which configure --enable-etw includes: the headers and the example.
probes = $(srcdir)/build-aux/probes
headers = $(wildcard $(srcdir)/include/vmtap/*.h) out/include/vmtap/probes.h
example = $(wildcard $(srcdir)/examples/*.c)

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: out/include/vmtap/probes.h

out/include/vmtap/probes.h: $(srcdir)/probes.d $(probes)/header.sh $(wildcard $(probes)/*.awk)
	mkdir -p $(@D)
	AWK='$(AWK)' $(SHELL) $(probes)/header.sh etw $< >$@

install: all
	mkdir -p '$(DESTDIR)$(includedir)/vmtap' '$(DESTDIR)$(libdir)/pkgconfig'
	install -m 644 $(srcdir)/include/vmtap.h '$(DESTDIR)$(includedir)'
	install -m 644 $(headers) '$(DESTDIR)$(includedir)/vmtap'
	printf '%s\n' 'Name: vmtap' 'Description: Static probes for language engines, as ETW events' \
		'Version: $(VERSION)' 'Cflags: -I$(includedir) -DVMTAP_PROBES_ONLY' 'Libs: -ladvapi32' \
		>'$(DESTDIR)$(libdir)/pkgconfig/vmtap.pc'

uninstall:
	rm -f '$(DESTDIR)$(includedir)/vmtap.h' '$(DESTDIR)$(libdir)/pkgconfig/vmtap.pc' \
		$(foreach header,$(notdir $(headers)),'$(DESTDIR)$(includedir)/vmtap/$(header)')

clean:
	rm -rf out
