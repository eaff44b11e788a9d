# shellcheck shell=bash
# Sourced after tests/lib.sh: sets the environment that harness.mjs needs.
use_browser() {
    need node npm "${CHROMIUM:=chromium}"
    CHROMIUM=$(command -v "$CHROMIUM")
    VMTAP_NODE_MODULES=$(sh "$VMTAP_SOURCE/build-aux/npm-install.sh" \
        "$VMTAP_SOURCE/src/output/page/tools")/node_modules
    export CHROMIUM VMTAP_NODE_MODULES VMTAP_BUILD
}
