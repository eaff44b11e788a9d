# The front door. Each target installs the Debian packages that it lacks, configures a build in
# build/, and runs there. After ./configure in this folder, make reads GNUmakefile in its place.
#
#   make demo | check | bench | install prefix=DIR
#
# CONFIGURE_FLAGS goes to configure, and BUILD names another build folder.

BUILD = build
CONFIGURE_FLAGS =
# The demo downloads and builds only the engine that it shows.
flags = $(if $(filter demo,$(MAKECMDGOALS)),--enable-engines=lua) $(CONFIGURE_FLAGS)
JOBS := $(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 1)

# A build is configured again when its flags or the installed packages change.
inputs = { echo $(flags); dpkg-query -W 2>/dev/null | cksum; }

packages_demo = demo
packages_check = demo check
packages_distcheck = $(packages_check)
packages_bench = $(packages_check) bench
packages_check-exports = $(packages_check) exports
packages_check-tracers = $(packages_check) tracers
packages_check-scripts = $(packages_check) $(if $(ROOT),roots)
packages_check-ports = $(packages_check) ports
packages_check-packages = $(packages_check) deb
packages_check-engines = $(packages_check) engines
packages_check-hosts = $(packages_check-engines) hosts
packages_check-released = $(packages_check)
packages_soak-luajit = $(packages_check-hosts)
packages_deb = deb
packages_soak = $(packages_check)
packages_check-races = $(packages_check)
packages_fuzz = $(packages_check)
packages_check-stress = $(packages_check)
packages_lint = $(packages_check) lint

targets = all engines demo check check-exports check-tracers check-ports check-packages check-stress bench \
	check-scripts check-races check-engines check-hosts fuzz lint soak install uninstall dist \
	distcheck deb update-abi check-released soak-luajit
.PHONY: $(targets) clean
.NOTPARALLEL:

$(targets):
	@sh build-aux/install-packages.sh build $(packages_$@)
	@test -f configure || autoreconf -i
	@mkdir -p '$(BUILD)'
	@test -f '$(BUILD)/GNUmakefile' && $(inputs) | cmp -s - '$(BUILD)/configured' || \
		{ cd '$(BUILD)' && '$(CURDIR)/configure' -q $(flags) && $(inputs) >configured; }
	@$(MAKE) -s -C '$(BUILD)' -j$(JOBS) all
	@$(MAKE) -s -C '$(BUILD)' -j$(JOBS) $@

clean:
	rm -rf '$(BUILD)'
