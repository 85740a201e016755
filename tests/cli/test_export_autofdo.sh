#!/bin/bash
# clang takes our profile, and it has the counts that llvm-profgen works out.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/interchange/lib.sh
source "$ROOT/tests/interchange/lib.sh"
need clang llvm-profdata
profgen=$(dirname "$(realpath "$(command -v llvm-profdata)")")/llvm-profgen
source=$ROOT/tests/interchange/programs/branches.c
flags=(-O2 -gline-tables-only -fdebug-info-for-profiling)

clang "${flags[@]}" "$source" -o branches
skytrace record -o trace.sky -- ./branches
skytrace export trace.sky --to autofdo -o ours.prof
profile=$(<ours.prof)
instructions=$(skytrace hist trace.sky --json | jq '.rows[] | select(.name == "often").count')
assert_contains "$profile" "often:$instructions:1000"
assert_contains "$profile" " 3: 100 rare:100"
assert_contains "$profile" " 5: 0"
assert_contains "$profile" " 6: inlined:1000"
assert_contains "$profile" ": 1000 often:1000"

skytrace export trace.sky --to autofdo --unsymbolized -o ranges
"$profgen" --binary=branches --use-offset=0 --unsymbolized-profile=ranges --format=text --output=theirs.prof
# Its totals are not numbers of instructions, so they are left out.
for name in main often rare; do
    for side in ours theirs; do
        llvm-profdata show --sample --function=$name $side.prof | sed -E 's/: [0-9]+(, [0-9]+, )/\1/' >$side
    done
    assert_same_file ours theirs
done

# clang counts one more than the profile, for functions and for each side of a branch.
clang "${flags[@]}" -Werror -fprofile-sample-use=ours.prof -S -emit-llvm "$source" -o optimised.ll
assert_contains "$(<optimised.ll)" '"function_entry_count", i64 1001'
clang optimised.ll -o optimised && ./optimised

for shard in 1 2 3; do
    skytrace export trace.sky --to autofdo --shard $shard/3 -o part$shard
done
skytrace merge part? -o merged.prof
assert_same_file merged.prof ours.prof

clang -O2 "$source" -o bare
skytrace record -o bare.sky -- ./bare
assert_fails 1 "-gline-tables-only" skytrace export bare.sky --to autofdo -o bare.prof
assert_fails 1 "no instruction ran in 'absent'" skytrace export bare.sky --to autofdo --module absent -o bare.prof
