/*
 * Code may end at the last byte of a page. Code that runs on faults exactly where the page ends.
 * Check: matches_stepper
 */
#include "check.h"

void test(const char *argument UNUSED)
{
    uint8_t *code = map_pages(2, PROT_ALL);
    uint8_t *edge = code + PAGE;
    write_function(edge - FUNCTION_SIZE, 1);
    CHECK(mprotect(edge, PAGE, PROT_NONE) == 0 && call(edge - FUNCTION_SIZE) == 1);

    CHECK(mprotect(edge, PAGE, PROT_READ | PROT_WRITE) == 0);
    write_function(edge - 5, 2);
    struct fault fault = fault_of(edge - 5);
    CHECK(fault.code == SEGV_ACCERR && fault.address == edge && fault.pc == edge);

    /* An instruction across the edge faults at its start, and runs once both pages allow it. */
    write_function(edge - 3, 3);
    fault = fault_of(edge - 3);
    CHECK(fault.code == SEGV_ACCERR && fault.address == edge && fault.pc == edge - 3);
    CHECK(mprotect(edge, PAGE, PROT_ALL) == 0 && call(edge - 3) == 3);
    edge[0] = 1;
    CHECK(call(edge - 3) == 0x10003);

    CHECK(munmap(edge, PAGE) == 0);
    fault = fault_of(edge - 3);
    CHECK(fault.code == SEGV_MAPERR && fault.address == edge && fault.pc == edge - 3);
}
