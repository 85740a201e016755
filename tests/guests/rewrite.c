/* x86-64: runs a function that crosses a page in the middle of an instruction, then rewrites it. */
#include <string.h>
#include <sys/mman.h>

int main(void)
{
    static const char code[] = "\x90\xb8\x11\x11\x00\x00\xc3"; /* nop; mov $0x1111, %eax; ret */
    char *pages =
        mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *function = memcpy(pages + 4096 - 4, code, sizeof code);
    int before = ((int (*)(void))function)();
    function[2] = function[3] = 0x22;
    return before == 0x1111 && ((int (*)(void))function)() == 0x2222 ? 0 : 1;
}
