/*
 * The writer's allocator, which the build renames so that the program's own heap is never touched.
 * Blocks have sizes that are powers of two, and a free list for each size.
 */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

#define HEAP_SIZE ((size_t)1 << 30)

struct block {
    size_t order;
    struct block *next_free;
};

static char *heap;
static size_t used;
static struct block *free_lists[64];

void *malloc(size_t size)
{
    if (!heap)
        heap = mmap(NULL, HEAP_SIZE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap == MAP_FAILED || size >= HEAP_SIZE)
        return NULL;
    size_t order = 64 - __builtin_clzl(size + sizeof(struct block));
    struct block *block = free_lists[order];
    if (block) {
        free_lists[order] = block->next_free;
        return block + 1;
    }
    if ((size_t)1 << order > HEAP_SIZE - used)
        return NULL;
    block = (struct block *)(heap + used);
    block->order = order;
    used += (size_t)1 << order;
    return block + 1;
}

void free(void *memory)
{
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    block->next_free = free_lists[block->order];
    free_lists[block->order] = block;
}

void *realloc(void *memory, size_t size)
{
    size_t room =
        memory ? ((size_t)1 << ((struct block *)memory - 1)->order) - sizeof(struct block) : 0;
    if (memory && size <= room)
        return memory;
    void *larger = malloc(size);
    if (larger && memory) {
        memcpy(larger, memory, room);
        free(memory);
    }
    return larger;
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : realloc(memory, size);
}

void *calloc(size_t count, size_t size)
{
    void *memory = reallocarray(NULL, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

char *strdup(const char *text)
{
    char *copy = malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

char *realpath(const char *path, char *resolved)
{
    extern char *library_realpath(const char *, char *) __asm__("realpath");
    char buffer[PATH_MAX];
    if (resolved)
        return library_realpath(path, resolved);
    return library_realpath(path, buffer) ? strdup(buffer) : NULL;
}

int asprintf(char **text, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    *text = length < 0 ? NULL : malloc(length + 1);
    length = *text ? vsnprintf(*text, length + 1, format, again) : -1;
    va_end(again);
    va_end(arguments);
    return length;
}
