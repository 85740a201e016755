/*
 * Code is replaced with no store: by MAP_FIXED, by MADV_DONTNEED and by shmat.
 * Check: lists_in_order "mov.*0x1111" "mov.*0x2222"
 */
#include "check.h"

#include <sys/shm.h>

void test(const char *argument UNUSED)
{
    uint8_t *code = map_pages(1, PROT_ALL);
    write_function(code, 0x1111);
    CHECK(call(code) == 0x1111);
    CHECK(mmap(code, PAGE, PROT_ALL, MAP_PRIVATE | MAP_FIXED, function_file(0x2222), 0) == code);
    CHECK(call(code) == 0x2222);

    write_function(code, 3);
    CHECK(call(code) == 3 && madvise(code, PAGE, MADV_DONTNEED) == 0 && call(code) == 0x2222);

    int segment = shmget(IPC_PRIVATE, PAGE, 0700);
    void *attached = shmat(segment, code, SHM_REMAP | SHM_EXEC);
    CHECK(shmctl(segment, IPC_RMID, NULL) == 0 && attached == code);
    write_function(code, 4);
    CHECK(call(code) == 4 && shmdt(code) == 0 && fault_of(code).code == SEGV_MAPERR);
}
