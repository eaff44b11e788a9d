#!/bin/bash
# fuzz.sh SECONDS: runs the fuzz target. Its corpus and what it finds stay in out/fuzz.
set -eu -o pipefail
here=$(dirname "$0")
mkdir -p out/fuzz/corpus
for process in tick 'trace alloc=1' 'kernel from=2ms alloc=512'; do
    { echo "process $process" && cat "$here/everything.txt"; } |
        out/tests/compose "out/fuzz/corpus/${process%% *}.rec"
done
printf '%s\n' 'process tick' 'context 1 lua' 'task-begin 1 job' 'task-join 1 2' 'task-end 1 job' \
    'stack "f (a.lua:1)@@3:x/a.lua" "f (a.lua:1)@@9:x/a.lua" "f (a.lua:1)@@3:y/a.lua" g@@0:C#1 g@@0:C#2' \
    'task-begin 2 job' 'sample 1ms' 'task-join 1 0' 'task-end 2 job' |
    out/tests/compose out/fuzz/corpus/places.rec
printf 'main (a.lua:1);f\\x3b 12\nmain;[gc];\\u202e 0.5\n# note\n 3\n' >out/fuzz/corpus/folded
out/tests/fuzz-reader -max_total_time="$1" -max_len=4096 -timeout=20 -artifact_prefix=out/fuzz/ \
    -verbosity=0 -print_final_stats=1 out/fuzz/corpus
