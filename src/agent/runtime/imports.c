/* The C library functions that the compiler and Zydis expect. None touches a vector register. */
#include "agent/runtime/runtime.h"

typedef uint64_t __attribute__((may_alias, aligned(1))) loose_word;

/* Below this size a loop is faster than starting a string instruction. */
enum {
    SHORT_SIZE = 256
};

SKY_EXPORT void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
    uint8_t *to = dest;
    const uint8_t *from = src;
    if (n > SHORT_SIZE) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
        return dest;
    }
    for (; n >= 8; n -= 8, to += 8, from += 8)
        *(loose_word *)to = *(const loose_word *)from;
    while (n--)
        *to++ = *from++;
    return dest;
}

SKY_EXPORT void *memmove(void *dest, const void *src, size_t n)
{
    uint8_t *to = dest;
    const uint8_t *from = src;
    if (to <= from)
        return memcpy(dest, src, n);
    for (; n >= 8; n -= 8)
        *(loose_word *)(to + n - 8) = *(const loose_word *)(from + n - 8);
    while (n--)
        to[n] = from[n];
    return dest;
}

SKY_EXPORT void *memset(void *s, int c, size_t n)
{
    uint8_t *to = s;
    if (n > SHORT_SIZE) {
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(n) : "a"(c) : "memory");
        return s;
    }
    for (; n >= 8; n -= 8, to += 8)
        *(loose_word *)to = (uint8_t)c * 0x0101010101010101U;
    while (n--)
        *to++ = (uint8_t)c;
    return s;
}

SKY_EXPORT int memcmp(const void *s1, const void *s2, size_t n)
{
    const uint8_t *left = s1, *right = s2;
    for (size_t i = 0; i < n; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

SKY_EXPORT size_t strlen(const char *s)
{
    size_t size = 0;
    while (s[size])
        size++;
    return size;
}

SKY_EXPORT _Noreturn void __stack_chk_fail(void);
SKY_EXPORT _Noreturn void __assert_fail(const char *condition);

void __stack_chk_fail(void)
{
    agent_die("the decoder's stack is damaged");
}

void __assert_fail(const char *condition)
{
    agent_die(condition);
}
