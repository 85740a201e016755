/* Ordinary compiled code with no C library, on a stack of its own: see accesses.S. */
enum {
    COUNT = 600
};

struct node {
    struct node *children[2];
    unsigned key;
};

static struct node nodes[COUNT];
static unsigned keys[COUNT], sorted[COUNT], sorted_count;
static unsigned short histogram[64];
_Alignas(16) char stack[1 << 16];
volatile unsigned result;

static void insert(struct node **link, struct node *node)
{
    while (*link)
        link = &(*link)->children[node->key > (*link)->key];
    *link = node;
}

static void collect(const struct node *node)
{
    if (!node)
        return;
    collect(node->children[0]);
    sorted[sorted_count++] = node->key;
    collect(node->children[1]);
}

static unsigned mix(unsigned count)
{
    unsigned *scratch = __builtin_alloca(count * sizeof *scratch), sum = 0;
    for (unsigned i = 0; i < count; i++)
        scratch[i] = sorted[i] ^ keys[count - 1 - i];
    for (unsigned i = 0; i < count; i++) {
        switch (scratch[i] % 6) {
        case 0:
            sum += keys[i];
            break;
        case 1:
            histogram[sum % 64]++;
            break;
        case 2:
            sum ^= nodes[i].key;
            break;
        case 3:
            sorted[i] = sum;
            break;
        case 4:
            sum -= histogram[i % 64];
            break;
        default:
            sum *= 3;
        }
    }
    return sum;
}

void run(void)
{
    struct node *root = 0;
    for (unsigned i = 0, seed = 1; i < COUNT; i++) {
        keys[i] = nodes[i].key = (seed = seed * 1103515245 + 12345) >> 8;
        insert(&root, &nodes[i]);
    }
    collect(root);
    for (unsigned count = 1; count < COUNT; count += 37)
        result += mix(count);
}

__asm__(
    ".globl _start\n"
    "_start: lea stack + (1 << 16)(%rip), %rsp; call run; mov $60, %eax; xor %edi, %edi; syscall");
