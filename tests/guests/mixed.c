/* Ordinary work of many kinds, which runs the same way every time. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf escape;

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Deep enough to spill SPARC's register windows. */
__attribute__((noinline)) static long descend(int depth, int leave)
{
    volatile long kept = depth;
    if (depth == 0 && leave)
        longjmp(escape, 1);
    return depth ? descend(depth - 1, leave) + kept : 0;
}

__attribute__((noinline)) static double series(int terms)
{
    double sum = 0;
    for (int i = 1; i < terms && sum < 3.5; i++)
        sum += 1.0 / i;
    return sum;
}

int main(int argc, char **argv)
{
    int numbers[100];
    unsigned seed = argc;
    (void)argv;
    for (int i = 0; i < 100; i++)
        numbers[i] = (int)((seed = seed * 1103515245 + 12345) >> 20);
    qsort(numbers, 100, sizeof *numbers, compare);
    char *text = calloc(1, 5000);
    memset(text, 'x', 4000 + argc);
    if (setjmp(escape) == 0)
        descend(20, 1);
    printf("%d %zu %ld %.3f\n", numbers[50], strlen(text), descend(40, 0), series(99 + argc));
    free(text);
    return 7;
}
