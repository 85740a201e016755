#include "sources/qemu/view.h"

#include <string.h>

struct view_page {
    uint64_t host_page;            /* 0 if only the end of a block has reached into it */
    size_t mapping, mappings_seen; /* the newest one over it, plus 1, among the first so many */
    uint8_t bytes[QEMU_PAGE];
    bool known[QEMU_PAGE];
};

int qemu_view_open(struct qemu_view *view, struct qemu_code *code, uint32_t process)
{
    struct sky_space space = {.process = process,
                              .arch = code->guest->arch,
                              .parent = SKY_NONE,
                              .kernel_start = code->whole_machine ? code->guest->kernel_start : 0};
    int index = sky_writer_add_space(code->writer, &space);
    SKY_TRY(index);
    *view = (struct qemu_view){.code = code, .space = index, .stamp = ++code->last_stamp};
    return 0;
}

static struct view_page *view_find_page(const struct qemu_view *view, uint64_t address)
{
    const uint64_t *page = sky_map_find(&view->pages, address / QEMU_PAGE);
    return page ? (struct view_page *)(uintptr_t)*page : NULL;
}

static struct view_page *view_page(struct qemu_view *view, uint64_t address)
{
    uint64_t *page = sky_map_at(&view->pages, address / QEMU_PAGE);
    if (page && !*page)
        *page = (uintptr_t)calloc(1, sizeof(struct view_page));
    return page ? (struct view_page *)(uintptr_t)*page : NULL;
}

bool qemu_view_read(const struct qemu_view *view, uint64_t address, uint8_t *bytes, size_t size)
{
    for (uint64_t at = address; at < address + size; at++) {
        const struct view_page *page = view_find_page(view, at);
        if (!page || !page->known[at % QEMU_PAGE])
            return false;
        *bytes++ = page->bytes[at % QEMU_PAGE];
    }
    return true;
}

static void view_advance(struct qemu_view *view)
{
    view->generation++;
    view->stamp = ++view->code->last_stamp;
}

static bool view_same_origin(const struct sky_mapping *a, const struct sky_mapping *b)
{
    return a->module == b->module &&
           (a->module == SKY_NONE || a->address - a->offset == b->address - b->offset);
}

static bool view_shows_origin(struct qemu_view *view, struct view_page *page,
                              const struct qemu_block *block)
{
    for (; page->mappings_seen < view->mappings.count; page->mappings_seen++) {
        const struct sky_mapping *mapping = &view->mappings.items[page->mappings_seen];
        if (block->pc - mapping->address < mapping->size)
            page->mapping = page->mappings_seen + 1;
    }
    return page->mapping
               ? view_same_origin(&view->mappings.items[page->mapping - 1], &block->mapping)
               : block->mapping.module == SKY_NONE;
}

static int view_add_mapping(struct qemu_view *view, struct sky_mapping mapping)
{
    SKY_VEC_EACH(old, &view->mappings) {
        if (old->address < mapping.address + mapping.size &&
            mapping.address < old->address + old->size && !view_same_origin(old, &mapping)) {
            view_advance(view);
            break;
        }
    }
    mapping.generation = view->generation;
    SKY_TRY(SKY_VEC_PUSH(&view->mappings, mapping));
    return sky_writer_mapping(view->code->writer, view->space, &mapping);
}

/* Forgets what the page held if the block shows that other memory is there now. */
static int view_claim_page(struct qemu_view *view, struct view_page *page,
                           const struct qemu_block *block)
{
    bool same_origin = view_shows_origin(view, page, block);
    if (page->host_page && (page->host_page != block->host_page || !same_origin)) {
        view_advance(view);
        memset(page->known, false, sizeof page->known);
    }
    page->host_page = block->host_page;
    return same_origin ? 0 : view_add_mapping(view, block->mapping);
}

enum {
    VIEW_NEW = 1,
    VIEW_CHANGED = 2
};

/* Stores an instruction, leaving its old bytes in `poke`. Returns what differed. */
static unsigned view_store(struct view_page *const pages[2], uint64_t first_page,
                           const uint8_t *bytes, struct qemu_poke *poke)
{
    unsigned found = 0;
    for (size_t i = 0; i < poke->size; i++) {
        uint64_t address = poke->address + i;
        struct view_page *page = pages[address / QEMU_PAGE != first_page];
        size_t at = address % QEMU_PAGE;
        poke->bytes[i] = page->known[at] ? page->bytes[at] : bytes[i];
        poke->bytes[poke->size + i] = bytes[i];
        found |= !page->known[at] ? VIEW_NEW : page->bytes[at] != bytes[i] ? VIEW_CHANGED : 0;
        page->known[at] = true;
        page->bytes[at] = bytes[i];
    }
    return found;
}

static int view_store_block(struct qemu_view *view, const struct qemu_block *block,
                            struct view_page *const pages[2])
{
    unsigned found = 0;
    for (const struct qemu_step *step = block->steps; step < block->steps + block->count; step++) {
        struct qemu_poke poke = {step->pc, SKY_MIN(step->insn.size, SKY_MAX_INSN_SIZE), {0}};
        unsigned differs =
            view_store(pages, block->pc / QEMU_PAGE, block->bytes + (step->pc - block->pc), &poke);
        /* An old block that disagrees is another thread's, logged before the change. */
        if ((differs & VIEW_CHANGED) && !block->has_run)
            SKY_TRY(SKY_VEC_PUSH(&view->pokes, poke));
        found |= differs;
    }
    if (found & VIEW_CHANGED)
        view_advance(view);
    return found ? sky_writer_code(view->code->writer, view->space, view->generation, block->pc,
                                   block->bytes, block->size)
                 : 0;
}

int qemu_view_admit(struct qemu_view *view, uint32_t id)
{
    struct qemu_block *block = &view->code->blocks.items[id];
    struct qemu_link *link = &view->code->links.items[id];
    struct view_page *const pages[] = {view_page(view, block->pc),
                                       view_page(view, block->pc + SKY_MAX(block->size, 1U) - 1)};
    if (!pages[0] || !pages[1])
        return sky_fail_nomem();
    SKY_TRY(view_claim_page(view, pages[0], block));
    SKY_TRY(view_store_block(view, block, pages));
    if (!block->has_run && block->mapping.module != SKY_NONE)
        SKY_TRY(sky_namer_ran(view->code->namer, block->mapping.module, qemu_block_offset(block),
                              block->size));
    if (block->target_space != view->space)
        link->target_size = 0;
    block->target_space = view->space;
    block->has_run = true;
    link->stamp = view->stamp;
    return 0;
}

void qemu_view_free(struct qemu_view *view)
{
    SKY_MAP_EACH(entry, &view->pages)
        free((void *)(uintptr_t)entry->value);
    sky_map_free(&view->pages);
    SKY_VEC_FREE(&view->mappings);
    SKY_VEC_FREE(&view->pokes);
}
