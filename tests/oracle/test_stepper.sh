#!/bin/bash
# The oracle itself lists what a reader of this program expects.
# shellcheck source=tests/oracle/assemble.sh
source "$(dirname "$0")/assemble.sh"

cat >known.s <<'EOF'
.include "macros.s"
program
        handle SIGILL, handler
        handle SIGTRAP, handler
begin:  lea -64(%rsp), %rdi
three:  mov $3, %ecx
repeat: rep stosb
twice:  mov $2, %ecx
spin:   loop spin
        ud2
trap:   int3
        ud2
status: mov $7, %edi
number: mov $SYS_exit_group, %eax
last:   syscall
handler: addq $2, SAVED_RIP(%rdx)
return: ret
.set sigreturn, signal_return+5
EOF
assemble known.s fixed
outcome stepped "$BUILD/tests/oracle/stepper" addresses ./program
assert_status stepped 7
for label in begin three repeat twice spin spin handler return signal_return sigreturn \
    trap handler return signal_return sigreturn status number last; do
    symbol program $label
done >expected
sed -n "/^$(symbol program begin)\$/,\$p" addresses >stepped
assert_same_addresses expected stepped "the known program"
