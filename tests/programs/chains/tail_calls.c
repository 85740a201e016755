/*
 * A million tail calls do not deepen the call chain.
 * Check: chain_is "^_[eE]xit (p[io]ng ){1,2}test main "
 */
#include "check.h"

void ping(long count);

__asm__(".text; .type ping, @function; ping: dec %rdi; jmp pong; .size ping, . - ping\n"
        ".type pong, @function; pong: test %rdi, %rdi; jnz ping; push %rax; call _exit@plt\n"
        ".size pong, . - pong");

void test(const char *argument UNUSED)
{
    ping(500000);
    work();
}
