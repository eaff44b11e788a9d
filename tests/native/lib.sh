# shellcheck shell=bash
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# shellcheck disable=SC2034 # for the tests
here=$VMTAP_SOURCE/tests/native

need_sampler() {
    need_feature VMT_FINISH "native frames"
    not_under thread "it holds a signal back until a library call"
}

# Writes ./stacks, with the number of samples at the end of each.
fold_samples() {
    vmtap export --format folded --value samples "$@" >stacks 2>export.log
}

# percent PART [WHOLE]: of the samples in ./stacks that match WHOLE, those that match PART too.
percent() {
    PART=$1 WHOLE=${2:-.} awk '$0 ~ ENVIRON["WHOLE"] { whole += $NF; if ($0 ~ ENVIRON["PART"]) part += $NF }
        END { if (whole) print 100 * part / whole }' stacks
}
