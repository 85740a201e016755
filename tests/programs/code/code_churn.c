/* Memory levels off while code is made, run and thrown away. The argument scales the run. */
#include "check.h"

enum {
    FUNCTIONS = PAGE / 8,
    TOLERANCE_KIB = 64 * 1024
};

static long churn(int rounds)
{
    while (rounds--) {
        uint8_t *code = map_pages(1, PROT_ALL);
        for (int i = 0; i < FUNCTIONS; i++)
            write_function(code + i * 8, rounds + i);
        for (int i = 0; i < FUNCTIONS; i++)
            CHECK(call(code + i * 8) == rounds + i);
        CHECK(munmap(code, PAGE) == 0);
        work();
    }
    return peak_kib();
}

void test(const char *argument)
{
    int rounds = argument ? atoi(argument) : 20;
    long early = churn(rounds);
    CHECK(churn(3 * rounds) < early + TOLERANCE_KIB);
}
