/* A library that is built twice, with different values and names at the same offsets. */
__attribute__((noinline)) static int NAME(void)
{
    int value;
    __asm__ volatile("mov %1, %0" : "=a"(value) : "i"(VALUE));
    return value;
}

int entry(void)
{
    return NAME();
}
