#!/usr/bin/env bash
# Chains through every way of leaving a function. The expected ones are read off the programs.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"

for linking in -Wl,-z,lazy -static '-fcf-protection -Wl,-z,ibtplt' '-mindirect-branch=thunk -mfunction-return=thunk'; do
    # shellcheck disable=SC2086 # Some are two options.
    compile tail_calls.c $linking
    skytrace record -- ./program
    assert_matches "$(probe_chains main)" '^main;even;probe_cycle
main;exit;([^;@]+;)?on_exit_callback;probe_callback
main;first;middle;last;probe_tail
main;interpret;op_stop;probe_threaded
main;probe_after$'
done
assert_eq "$(skytrace stack trace.sky -f probe_tail --json | jq -c '[.frames[:5][].tail_call]')" \
    '[false,false,true,true,false]'
assert_eq "$(function_fact odd .calls)" 50000

for options in -O0 -D_FORTIFY_SOURCE=2; do
    compile long_jumps.c $options
    skytrace record -- ./program
    assert_matches "$(probe_chains main)" '^main;arrays;arrays;probe_array
main;descend;descend;probe_recursion
main;loop;probe_loop
main;signals;probe_escaped
main;signals;probe_returned
main;signals;[a-z_;]*raise;([a-z_.0-9]+;)*\[signal\];handler;probe_handler$'
done

compile exceptions.cpp
skytrace record -- ./program
assert_eq "$(probe_chains main)" 'main;catcher;probe_caught
main;catcher;rethrower;cleaner;probe_cleanup
main;catcher;rethrower;probe_rethrow
main;descend;descend;probe_recursion'

compile fibres.c
skytrace record -- ./program
assert_eq "$(probe_chains main)" 'blue;yield_then;probe_blue
main;run_both;probe_scheduler
red;yield_then;probe_red'
# A call's length leaves out what other fibres ran meanwhile.
assert_eq "$(function_fact red '.length.max * 2 == .total')" true

compile family.c
skytrace record -- sh -c 'exec ./program'
assert_eq "$(probe_chains 'main|worker')" 'main;spawn;probe_child
main;spawn;spawn;probe_grandchild
worker;probe_thread'
grandchild=$(skytrace stack trace.sky -f probe_grandchild --json | jq .thread)
assert_matches "$(functions_at --thread "$grandchild")" ' spawn spawn main .* _start$'
