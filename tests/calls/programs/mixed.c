/* Ordinary optimised C: recursion, callbacks through the C library, inlining and tail calls. */
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *child[2];
    unsigned key;
};

static unsigned next_key(unsigned *state)
{
    *state = *state * 1103515245 + 12345;
    return *state >> 16;
}

__attribute__((noinline)) static unsigned digit_sum(unsigned n)
{
    return n < 10 ? n : n % 10 + digit_sum(n / 10);
}

static unsigned rank(unsigned key)
{
    return digit_sum(key) << 16 | key;
}

static int compare(const void *left, const void *right)
{
    unsigned a = rank(*(const unsigned *)left), b = rank(*(const unsigned *)right);
    return (a > b) - (a < b);
}

__attribute__((noinline)) static struct node *leaf(unsigned key)
{
    struct node *node = calloc(1, sizeof *node);
    if (!node)
        abort();
    node->key = key;
    return node;
}

static struct node *insert(struct node *node, unsigned key)
{
    if (!node)
        return leaf(key);
    int side = compare(&key, &node->key) > 0;
    node->child[side] = insert(node->child[side], key);
    return node;
}

static unsigned height(const struct node *node)
{
    if (!node)
        return 0;
    unsigned left = height(node->child[0]), right = height(node->child[1]);
    return 1 + (left > right ? left : right);
}

int main(void)
{
    static unsigned keys[200];
    struct node *root = NULL;
    for (unsigned state = 1, i = 0; i < 200; i++)
        root = insert(root, keys[i] = next_key(&state));
    qsort(keys, 200, sizeof *keys, compare);
    printf("%u %u\n", height(root), keys[100]);
    return 0;
}
