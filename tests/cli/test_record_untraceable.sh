#!/bin/bash
# A 32-bit or setuid child runs natively with its usual rights, and the trace says so.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "$0")/recording.sh"

cp "$PROGRAMS/subject" .
share_with_user

# runs_untraced COMMAND: as a child, between two traced programs.
runs_untraced() {
    local script="./subject phases; $1; echo \$?; ./subject phases"
    outcome native "${AS_USER[@]}" sh -c "$script"
    outcome traced "${AS_USER[@]}" ./skytrace record -- sh -c "$script"
    assert_same_outcome native traced
    assert_eq "$(trace_info complete) $(executed late)" "false 12002" "trace around $1"
    assert_matches "$(cat traced.err)" 'incomplete|untraced|not traced|natively'
}

as --32 -o exit32.o <<'EOF'
.globl _start
_start: mov $1, %eax; mov $32, %ebx; int $0x80
EOF
ld -m elf_i386 exit32.o -o exit32
chmod 755 exit32
outcome native ./exit32
if grep -qx 'status 32' native.out; then runs_untraced ./exit32; fi

if ((EUID == 0)); then
    install -m 4755 -o $((ORDINARY_USER - 1)) "$(type -P id)" setuid-id
    runs_untraced "./setuid-id -u"
    outcome traced "${AS_USER[@]}" ./skytrace record -- ./setuid-id -u
    assert_eq "$(head -n 1 traced.out)" "$(sed -n 2p native.out)" "user of a setuid command"
fi
