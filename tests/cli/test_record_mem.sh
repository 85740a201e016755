#!/bin/bash
# Data addresses, against Valgrind's lackey and against programs that know their own.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
need gcc valgrind
grep -qw avx2 /proc/cpuinfo || skip "the processor has no AVX2"
programs=$ROOT/tests/interchange/programs

elements() {
    awk -f "$ROOT/tests/interchange/accesses.awk" | sort -s -k1,2
}

# assert_as_lackey PROGRAM: Valgrind must not optimise, or it drops loads whose result is unused.
assert_as_lackey() {
    valgrind --tool=lackey --trace-mem=yes --vex-iropt-level=0 --log-file=lackey "$1"
    elements <lackey >theirs
    skytrace record --mem -o trace.sky -- "$1"
    skytrace dump trace.sky | elements >ours
    (($(wc -l <theirs) > 10000)) || fail "lackey saw too little"
    assert_same_file ours theirs
}

gcc -nostdlib -static "$programs/accesses.S" -o accesses
assert_as_lackey ./accesses
for level in -O0 -O2 "-O3 -mavx2"; do
    # shellcheck disable=SC2086 # A level may be two words.
    gcc $level -nostdlib -static -fno-stack-protector "$programs/compiled.c" -o compiled
    assert_as_lackey ./compiled
done

# A part of a trace, and a packed one, show the same.
skytrace dump trace.sky >whole
skytrace dump trace.sky --from 50001 --count 100 | tail -n +2 >part
assert_eq "$(grep -cFxf part whole)" 100
skytrace pack trace.sky
skytrace dump trace.sky | cmp - whole

gcc -nostdlib -static -Wl,-Tdata=0x10000000 "$programs/rare_accesses.S" -o rare
if grep -qw avx512bw /proc/cpuinfo; then
    skytrace record --mem -o rare.sky -- ./rare with-avx-512
    sed -n 's|.*/\* = \(.*\) \*/|\1|p' "$programs/rare_accesses.S" >expected
else
    skytrace record --mem -o rare.sky -- ./rare
    sed -n '/\/\* AVX-512/q; s|.*/\* = \(.*\) \*/|\1|p' "$programs/rare_accesses.S" >expected
fi
skytrace dump rare.sky --from 1 | sed -n 's/.*  ; //p' >ours
assert_same_file ours expected

gcc -O1 -pthread "$programs/disturbed.c" -o disturbed
skytrace record --mem -o disturbed.sky -- ./disturbed >layout
read -r cells stores <layout
threads=$(skytrace info disturbed.sky --json | jq '.thread_list[].tid')
assert_eq "$(wc -w <<<"$threads")" 4 "threads"
awk -v cells="$cells" -v stores="$stores" \
    'BEGIN { for (i = 0; i < stores; i++) printf "%.0f\n", cells + i * 8 % 4096 }' >expected
for tid in $threads; do
    skytrace dump disturbed.sky --thread "$tid" --function store | grep -F '; write' |
        awk -f "$ROOT/tests/interchange/accesses.awk" | cut -d' ' -f3 >ours
    assert_same_file ours expected
done
