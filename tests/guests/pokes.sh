#!/bin/bash
# A static key, ftrace and a kprobe rewrite the running kernel.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"
source "$ROOT/tests/guests/lib.sh"
need qemu-system-x86_64 busybox
find_kernel amd64

skytrace kernel --image "$KERNEL" --timeout 200 -- "$ROOT/tests/guests/toggle.sh"
skytrace dump trace.sky --events | grep 'text poke' >pokes
assert_eq "$(skytrace info trace.sky --json | jq .text_pokes)" "$(wc -l <pokes)"

# changes_at SITE: the first bytes, old and new, of the pokes there.
changes_at() {
    sed -nE "s/.*<$1>: (..).* -> (..).*/\1>\2/p" pokes | xargs
}
# listed_at SITE: the instructions that the command ran there, without repeats.
listed_at() {
    skytrace dump trace.sky --thread 1 --function "${1%+*}" | awk -v site="$1" '$3 == site { print $4 }' | uniq | xargs
}
assert_eq "$(changes_at version_proc_show)" "0f>e8 e8>0f"
assert_eq "$(listed_at version_proc_show)" "nop call nop"
assert_eq "$(changes_at on_each_cpu_cond_mask | xargs -n 1 | sort | xargs)" "0f>cc cc>0f cc>e8 e8>cc"
assert_eq "$(listed_at on_each_cpu_cond_mask)" "nop int3 call int3 nop"
assert_matches "$(changes_at 'version_proc_show\+0x5')" '^(..)>cc cc>..$'
assert_matches "$(listed_at version_proc_show+0x5)" '^[a-z]+ int3 [a-z]+$'
# The scheduler tests the static key at each switch.
assert_matches "$(grep '<__schedule+' pokes)" '-> e9 '
assert_matches "$(grep '<__schedule+' pokes)" '-> 0f 1f '

# Any other poke is a false one: sites only ever hold a no-op, an int3, a jump or a call.
site='(0f|66|cc|e8|e9|eb)'
assert_eq "$(grep -v 'version_proc_show+0x5' pokes | grep -Evc "<[a-z_A-Z][^>]*>: $site.* -> $site")" 0

# None is missed: wherever the scheduler's bytes differ from one run to another, there is one.
skytrace dump trace.sky --function '*sched*' --bytes |
    awk '$2 ~ /^ffff/ { address = $2; $1 = ""; if (address in seen && seen[address] != $0) print address; seen[address] = $0 }' |
    sort -u >changed
[[ -s changed ]] || fail "the listing shows no change"
assert_eq "$(comm -23 changed <(awk '{ print $6 }' pokes | sort -u))" ""
