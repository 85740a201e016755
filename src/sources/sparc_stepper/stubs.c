/* Copies of instructions that cannot run in place. Each is made once, and found by a hash. */
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"
#include "isa/sparc64.h"
#include "sources/sparc_stepper/stepper.h"

enum {
    STUB_BITS = 14,
    STUB_WORDS = 8,
    LEAVING_WORDS = 16,
    LARGEST_PAGE = 1 << 13,
};

#define LOAD_G3 (0xc658e000U | CPU_G3) /* ldx [%g3 + CPU_G3], %g3 */
#define SAVE 0x9de3bf50U               /* save %sp, -176, %sp */
#define NOP 0x01000000U

/* In our own image, so that a call reaches the stepper. */
static struct {
    _Alignas(LARGEST_PAGE) uint32_t stubs[1 << STUB_BITS][STUB_WORDS];
    /* A child may still be in one of these long after its parent has gone on. */
    struct {
        uint32_t code[LEAVING_WORDS - 2];
        uint64_t next;
    } leaving[LARGEST_PAGE / (4 * LEAVING_WORDS)];
} area;

bool stepper_stubs_init(void)
{
    return mprotect(&area, sizeof area, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

static void stubs_write(uint32_t *to, const uint32_t *code, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = code[i];
        __asm__ volatile("flush %0" : : "r"(to + i) : "memory");
    }
}

static uint32_t stubs_call(const uint32_t *from, const uint32_t *to)
{
    return (uint32_t)SPARC_OP_CALL << 30 |
           sky_field((uint32_t)(((uintptr_t)to - (uintptr_t)from) / 4), 29, 0);
}

const uint32_t *stepper_stub(uint32_t word)
{
    uint32_t *stub = area.stubs[word * 0x9e3779b1U >> (32 - STUB_BITS)];
    if (stub[0] != LOAD_G3 || stub[1] != word) {
        const uint32_t code[] = {LOAD_G3, word, SAVE, stubs_call(stub + 3, stepper_come_back_saved),
                                 NOP};
        stubs_write(stub, code, SKY_COUNT_OF(code));
    }
    return stub;
}

const uint32_t *stepper_leaving_stub(uint64_t next, bool only_child)
{
    size_t index = 0;
    while (index + 1 < SKY_COUNT_OF(area.leaving) && area.leaving[index].next &&
           area.leaving[index].next != next)
        index++;
    uint32_t *stub = area.leaving[index].code;
    /* A new child finds no carry and 1 in %o1. System calls may clobber %g1. */
    const uint32_t code[] = {
        LOAD_G3,
        SPARC_LINUX_SYSCALL,
        only_child ? 0x0a680008U : NOP, /* bcs %xcc, back */
        NOP,
        only_child ? 0x02ca4006U : NOP, /* brz %o1, back */
        NOP,
        0x83414000U, /* rd %pc, %g1 */
        0xc2586020U, /* ldx [%g1 + 32], %g1: next */
        0x81c04000U, /* jmp %g1 */
        NOP,
        SAVE, /* back */
        stubs_call(stub + 11, stepper_come_back_saved),
        NOP,
    };
    if (area.leaving[index].next != next || memcmp(stub, code, sizeof code) != 0) {
        area.leaving[index].next = next;
        stubs_write(stub, code, SKY_COUNT_OF(code));
    }
    return stub;
}
