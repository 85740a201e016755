#!/bin/bash
# Intel PT from two CPUs, with migration, patched kernel code and an overflow, against perf.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/interchange/lib.sh
source "$ROOT/tests/interchange/lib.sh"
need_module pt_import
need perf gcc

assert_same_as_perf() {
    perf_addresses "$1"
    for tid in 100 200; do
        our_addresses trace.sky $tid >ours
        assert_same_file ours perf.$tid
    done
}

"$BUILD/tests/make_pt"
skytrace import --from perf perf.data -o trace.sky
assert_same_as_perf perf.data
assert_eq "$(skytrace info trace.sky --json | jq -c '[.processes, .text_pokes, .complete]')" '[2,1,false]'
assert_contains "$(skytrace dump trace.sky --thread 100)" overflow
# Three slices each of four instructions before the poke, and five of two after it.
assert_eq "$(skytrace hist trace.sky --json | jq '.rows[] | select(.name == "kernel_entry").count')" 44

# Kernel code goes out again as symbols and pokes.
skytrace export trace.sky --to perf -o again.data
assert_same_as_perf again.data
assert_contains "$(perf script -i again.data --itrace=i1i -F ip,sym)" kernel_entry

# The kernel's code comes from a file, which was linked for another address.
"$BUILD/tests/make_pt" without-kernel-code
echo '.globl _start; .type _start, @function; _start: xchg %ax, %ax; nop; nop; sysretq' |
    gcc -nostdlib -static -x assembler - -Wa,--noexecstack -o vmlinux
skytrace import --from perf perf.data --kernel vmlinux -o trace.sky
our_addresses trace.sky 100 >ours
assert_same_file ours perf.100
skytrace import --from perf perf.data -o partial.sky
assert_contains "$(skytrace dump partial.sky --thread 100)" "missing code"
"$BUILD/tests/make_pt"

# One program's file has gone: the other's instructions stay.
rm second.elf
assert_contains "$(skytrace import --from perf perf.data -o partial.sky 2>&1)" second.elf
our_addresses partial.sky 100 >ours
assert_same_file ours perf.100
assert_contains "$(skytrace dump partial.sky --thread 200)" "missing code"
