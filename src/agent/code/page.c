#include "agent/code/page.h"

enum {
    BUCKETS = 4096
};

static struct page *buckets[BUCKETS];

static struct page **page_link(uint64_t address)
{
    struct page **link = &buckets[address / PAGE % BUCKETS];
    while (*link && (*link)->address != align_down(address, PAGE))
        link = &(*link)->next;
    return link;
}

struct page *page_find(uint64_t address)
{
    return *page_link(address);
}

struct page *page_create(uint64_t address)
{
    struct page *page = memset(pool_reuse(POOL_PAGES, sizeof *page), 0, sizeof *page);
    page->address = align_down(address, PAGE);
    *page_link(address) = page;
    return page;
}

void page_forget_profile(struct page *page)
{
    if (page->profile)
        pool_recycle(POOL_PROFILES, page->profile);
    page->profile = NULL;
    page->samples = page->layouts = 0;
}

void page_destroy(struct page *page)
{
    page_forget_profile(page);
    *page_link(page->address) = page->next;
    if (page->shadow)
        pool_recycle(POOL_SHADOWS, page->shadow);
    pool_recycle(POOL_PAGES, page);
}

void pages_visit(uint64_t start, uint64_t end, void (*visit)(struct page *page, void *context),
                 void *context)
{
    start = align_down(start, PAGE);
    uint64_t count = end > start ? SKY_MIN((end - start - 1) / PAGE + 1, BUCKETS) : 0;
    for (uint64_t i = 0; i < count; i++) {
        for (struct page *page = buckets[(start / PAGE + i) % BUCKETS], *next; page; page = next) {
            next = page->next;
            if (page->address >= start && page->address < end)
                visit(page, context);
        }
    }
}

static void page_forget_fragments(struct page *page, void *context)
{
    (void)context;
    page->fragments = 0;
    page_forget_profile(page);
    memset(page->entries, 0, sizeof page->entries);
}

void pages_forget_fragments(void)
{
    pages_visit(0, UINT64_MAX, page_forget_fragments, NULL);
}
