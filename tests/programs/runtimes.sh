#!/bin/bash
# A real runtime, with its JIT on, gives its native output when traced. Usage: runtimes.sh NAME
# The programs are the benchmark's, on smaller inputs.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/../cli/recording.sh"

build() {
    make -s -f "$ROOT/bench/workloads/Makefile" "$@"
}

small_text() {
    cat "$ROOT"/src/base/*.c >text8.txt
}

case $1 in
node)
    need node
    build w.js
    small_text
    assert_traces_natively node w.js
    ;;
java)
    need java javac
    build W.class
    assert_traces_natively java -Xmx512m -XX:-UsePerfData W
    ;;
luajit)
    need luajit
    build w.lua
    assert_traces_natively luajit w.lua 2
    ;;
python)
    need /usr/bin/python3
    build w.py
    small_text
    assert_traces_natively /usr/bin/python3 w.py
    ;;
go)
    need go
    build goroutines
    assert_traces_natively ./goroutines 40
    (($(executed main.insert) > 0)) || fail "main.insert is not in the trace"
    ;;
rust)
    need rustc
    build collections
    assert_traces_natively ./collections 20000
    ;;
c++)
    build virtual
    assert_traces_natively ./virtual 100
    assert_eq "$(trace_info threads)" 2 "threads"
    ;;
make)
    need python3
    build project
    rm project/file??.c
    assert_traces_natively make -s -B -j2 -C project OUT=.
    (($(trace_info processes) > 30)) || fail "the compilers are not in the trace"
    ;;
pipeline)
    assert_traces_natively bash -c 'seq 50000 | sort -r | gzip | gzip -d | sed s/1/x/ | cksum
        yes | head -n 2'
    assert_eq "$(trace_info processes)" 9 "processes"
    ;;
*) fail "unknown runtime '$1'" ;;
esac
