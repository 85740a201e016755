#!/bin/bash
# ChampSim's records: the addresses that ran, and registers that give the right kinds of branch.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/interchange/lib.sh
source "$ROOT/tests/interchange/lib.sh"
need_module champsim
need gcc xz gzip
read_champsim=$BUILD/tests/read_champsim

gcc -nostdlib -static "$ROOT/tests/interchange/programs/kinds.S" -o kinds
skytrace record -o kinds.sky -- ./kinds
assert_contains "$(skytrace export kinds.sky --to champsim -o kinds.trace 2>&1)" "memory operands are empty"
"$read_champsim" <kinds.trace | cut -d' ' -f2- >records
cat >expected <<'END'
none 00 w=7,0 r=0,0,0,0
none 00 w=9,25 r=9,0,0,0
call 11 w=26,6 r=26,6,0,0
return 11 w=26,6 r=6,0,0,0
indirect-call 11 w=26,6 r=26,6,7,0
return 11 w=26,6 r=6,0,0,0
indirect-call 11 w=26,6 r=26,6,27,0
return 11 w=26,6 r=6,0,0,0
none 00 w=3,25 r=3,0,0,0
conditional 10 w=26,0 r=26,25,0,0
conditional 11 w=26,0 r=26,25,0,0
none 00 w=10,0 r=0,0,0,0
indirect 11 w=26,0 r=10,0,0,0
jump 11 w=26,0 r=0,0,0,0
none 00 w=33,0 r=33,34,0,0
none 00 w=10,0 r=0,0,0,0
none 00 w=9,14 r=0,0,0,0
END
assert_same_file records expected

skytrace record -o true.sky -- true
for name in plain trace.xz trace.gz; do
    skytrace export true.sky --to champsim --from 1001 --count 20k -o $name
done
"$read_champsim" <plain >records
skytrace dump true.sky --from 1001 --count 20k --format addr | cmp - <(cut -d' ' -f1 records)
assert_lacks "$(<records)" other
xz -dc trace.xz | cmp - plain
gzip -dc trace.gz | cmp - plain
assert_fails 1 "no instructions" skytrace export true.sky --to champsim --from 1G -o plain

# With --mem, the records have the accesses that dump shows.
skytrace record --mem -o kinds.sky -- ./kinds
assert_eq "$(skytrace export kinds.sky --to champsim -o kinds.trace 2>&1)" "" "warnings"
"$read_champsim" <kinds.trace | grep -oE '(load|store)=[0-9a-f]+' | sort >ours
skytrace dump kinds.sky | grep -oE '(read|write) 8 at 0x[0-9a-f]+' |
    sed 's/read 8 at 0x/load=/; s/write 8 at 0x/store=/' | sort >expected
assert_eq "$(wc -l <ours)" 8 "accesses"
assert_same_file ours expected

# The recipe for phases: the weights add up, and each trace is as long as its table says.
"$ROOT/examples/champsim-phases" phases 40000 10000 ls / >/dev/null
assert_eq "$(awk 'NR > 1 { sum += $2 } END { printf "%.4f", sum }' phases/phases.tsv)" 1.0000 "weights"
while read -r trace _ warm_up length; do
    assert_eq "$(xz -dc "phases/$trace" | wc -c)" $((64 * (warm_up + length))) "size of $trace"
done < <(tail -n +2 phases/phases.tsv)
