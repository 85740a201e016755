#!/bin/bash
# info and dump: positions, events, searching, source, text pokes and JIT names.
# shellcheck source=tests/cli/fixtures.sh
source "$(dirname "$0")/fixtures.sh"

build_counted
record_quietly counted.sky ./counted
assert_eq "$(skytrace info counted.sky --json |
    jq -c '[.instructions, .samples, .processes, .threads, .text_pokes, .complete]')" \
    '[6036,0,1,1,0,true]'
assert_matches "$(skytrace info counted.sky)" 'instructions +6,036.*counted +\(exited with 0\)'

skytrace dump counted.sky --format addr >all
assert_eq "$(wc -l <all)" 6036
assert_eq "$(head -1 all)" "$(printf %x "$(address_of counted _start)")"
assert_same_file <(skytrace dump counted.sky --format addr --from 2k --count 15) <(sed -n 2001,2015p all)
assert_same_file <(skytrace dump counted.sky --format addr --tail 7) <(tail -7 all)
assert_eq "$(skytrace dump counted.sky --format addr --function outer | wc -l)" 12

skytrace dump counted.sky >listing
assert_same_file <(awk 'NR > 1 && $2 != "--" { print $1, $2 }' listing) <(awk '{ print NR - 1, $0 }' all)
assert_matches "$(<listing)" ' 1 +[0-9a-f]+ +_start\+0x5 +call [^<]*<outer>'
assert_matches "$(<listing)" 'syscall. +6031  -- system call close\(999\). +6031  -- [a-z ]+ -9 \(EBADF\)'
assert_matches "$(skytrace dump counted.sky --tail 1)" ' 6035 .*syscall'

# first_found TRACE OPTION...: the position where the listing starts.
first_found() {
    skytrace dump "$@" --count 1 | awk 'NR > 1 && $2 != "--" { print $1 }'
}
assert_eq "$(first_found counted.sky --next spin)" 4
assert_eq "$(first_found counted.sky --next spin --from 5)" 2013
assert_eq "$(first_found counted.sky --previous spin)" 4022
assert_eq "$(first_found counted.sky --previous spin --from 4022)" 2013
assert_eq "$(first_found counted.sky --next "0x$(sed -n 3p all)" --from 3)" 2011
assert_fails 1 "did not run before instruction 4" skytrace dump counted.sky --previous spin --from 4
assert_fails 1 "has no thread 1" skytrace dump counted.sky --thread 1
assert_fails 2 "--tail does not go with" skytrace dump counted.sky --tail 1 --from 1
assert_fails 2 "would replace the input" skytrace dump counted.sky -o counted.sky
assert_fails 1 "No space left" skytrace dump counted.sky -o /dev/full

build_collatz collatz
record_quietly collatz.sky ./collatz 20 7
assert_contains "$(skytrace dump collatz.sky --source --function length)" \
    "collatz.c:$(collatz_line 'inlined line')      return n % 2"
inlined=$(first_found collatz.sky --next "collatz.c:$(collatz_line 'inlined line')")
assert_contains "$(skytrace dump collatz.sky --source --from "$inlined" --count 1)" "the inlined line"
(($(first_found collatz.sky --next "fixtures/collatz.c:$(collatz_line 'calling line')") <= inlined)) ||
    fail "a line did not run through the call that was inlined into it"
assert_fails 1 "never ran" skytrace dump collatz.sky --next "latz.c:$(collatz_line 'inlined line')"
assert_contains "$(skytrace dump collatz.sky --function main)" "<printf@plt>"

cc -O2 -o tiny_jit "$FIXTURES/tiny_jit.c"
record_quietly jit.sky ./tiny_jit
rm "$(<record.out)"
skytrace dump jit.sky >listing
assert_matches "$(grep jitted listing)" \
    'jitted </script>\\x1b\[2J +mov [^,]*, ?0x0*1.*text poke at .*01.* -> .*02.*mov [^,]*, ?0x0*2'
assert_lacks "$(<listing)$(skytrace hist jit.sky --top 0)" $'\033'
assert_eq "$(count_of jit.sky $'jitted </script>\033[2J')" 4
assert_eq "$(skytrace info jit.sky --json | jq .text_pokes)" 1
