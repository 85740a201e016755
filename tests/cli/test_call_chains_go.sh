#!/usr/bin/env bash
# A goroutine keeps its chain when it moves to another thread, and when its stack is moved.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"
need go

compile goroutines.go
GOMAXPROCS=3 skytrace record -- ./program
assert_eq "$(probe_chains main)" 'main.blue;main.work;main.probe_blue
main.red;main.work;main.probe_red'
assert_eq "$(function_fact main.probe_red .calls)" 150
assert_eq "$(functions_at --function main.probe_blue --call 150)" 'main.probe_blue main.work main.blue'
