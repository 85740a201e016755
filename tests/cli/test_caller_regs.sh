#!/bin/bash
# Snapshots on this machine and, where their compilers are installed, under QEMU for the others.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

# check COMPILER [EMULATOR]
check() {
    local flags
    for flags in -O0 "-O2 -fomit-frame-pointer"; do
        # shellcheck disable=SC2086 # The flags are words.
        "$1" $flags -static -pthread -Wall -Wextra -Werror -I"$ROOT/include" -I"$ROOT/src" -o program \
            "$ROOT/tests/lib/caller_regs.c" "$ROOT/src/lib/regs.c" "$ROOT/src/lib/frames.c"
        assert_eq "$("${@:2}" ./program)" "snapshots are right" "$1 $flags"
    done
}

check cc
for arch in aarch64:aarch64 powerpc64le:ppc64le sparc64:sparc64; do
    need "${arch%:*}-linux-gnu-gcc" "qemu-${arch#*:}"
    check "${arch%:*}-linux-gnu-gcc" "qemu-${arch#*:}"
done
