/* Calls and branches whose counts are known: see main(). */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void inlined(unsigned value)
{
    sink = value;
}

__attribute__((noinline)) void rare(void)
{
    sink++;
}

__attribute__((noinline)) void often(unsigned value)
{
    if (value % 10 == 0)
        rare();
    if (value > 5000)
        sink = 0;
    inlined(value);
}

void (*volatile indirect)(unsigned) = often;

/* often() runs 1000 times, and rare() 100. */
int main(void)
{
#pragma nounroll
    for (unsigned i = 0; i < 1000; i++)
        indirect(i);
    return 0;
}
