#include "export/buffer/readprofile.h"

#include <ctype.h>
#include <inttypes.h>

#include "symbols/elf_file.h"

enum {
    /* Code past this, such as a kernel's modules, goes to the last bucket, as in the kernel. */
    LONGEST_TEXT = 128 << 20,
    /* readprofile cuts names to 127 characters, but cannot read a line longer than that. */
    LONGEST_SYMBOL = 100,
};

static int readprofile_take_start(void *context, const struct sky_elf_function *function)
{
    *(uint64_t *)context = function->start;
    return 0;
}

static uint64_t readprofile_function_start(const struct sky_hit *hit)
{
    const struct sky_location *location = &hit->location;
    bool known = location->function->kind != SKY_FUNCTION_UNKNOWN;
    return location->link_address - (known ? location->offset : 0);
}

/* Takes the bounds from the module's file if it is at hand, so that its own System.map fits. */
static void readprofile_find_text(struct sky_readprofile *plan,
                                  const struct sky_profile_buffer *buffer,
                                  const struct sky_query *query)
{
    const struct sky_module *module = sky_trace_module(query->trace, buffer->module);
    const struct sky_name *names;
    struct sky_elf *elf;
    plan->start = readprofile_function_start(buffer->hits.items);
    if (module && sky_elf_open_module(module, &elf) == 0) {
        uint64_t start, end;
        if (sky_elf_text_range(elf, &start, &end)) {
            plan->start = start;
            plan->end = end;
        }
        sky_elf_find_function(elf, "_stext", readprofile_take_start, &plan->start);
        sky_elf_close(elf);
    } else if (!module) {
        size_t count = sky_trace_space_names(query->trace, buffer->hits.items->space, &names);
        for (size_t i = 0; i < count; i++)
            if (strcmp(names[i].text, "_stext") == 0)
                plan->start = names[i].start;
    }
}

int sky_readprofile_plan(struct sky_readprofile *plan, const struct sky_profile_buffer *buffer,
                         const struct sky_query *query, unsigned shift, uint64_t start)
{
    *plan = (struct sky_readprofile){.shift = shift,
                                     .unit = sky_bucket_unit(buffer->total, UINT32_MAX - 1)};
    readprofile_find_text(plan, buffer, query);
    if (start != SKY_UNKNOWN)
        plan->start = start;
    uint64_t last = plan->start;
    bool any = false;
    SKY_VEC_EACH(hit, &buffer->hits) {
        if (hit->location.link_address - plan->start < LONGEST_TEXT) {
            last = hit->location.link_address;
            any = true;
        }
    }
    if (!any)
        return sky_fail(SKY_ERR_NOT_FOUND, "nothing ran in the %d MiB from 0x%" PRIx64,
                        LONGEST_TEXT >> 20, plan->start);
    /* Room for the last instruction's bucket, and for the one that readprofile reads late. */
    uint64_t buckets = ((last - plan->start) >> shift) + 2;
    if (plan->end - plan->start < LONGEST_TEXT)
        buckets = SKY_MAX(buckets, ((plan->end - plan->start) >> shift) + 1);
    plan->end = plan->start + (buckets << shift);
    return 0;
}

void sky_readprofile_write(const struct sky_readprofile *plan,
                           const struct sky_profile_buffer *buffer, struct sky_out *out)
{
    uint64_t step = (uint64_t)1 << plan->shift;
    struct sky_bucket_reader reader = sky_buckets(buffer, 0, plan->unit);
    uint64_t outside = plan->start ? sky_buckets_take(&reader, plan->start - 1) : 0;
    sky_out_word(out, buffer->arch, step, sizeof(uint32_t));
    for (uint64_t at = plan->start; at != plan->end; at += step)
        sky_out_word(out, buffer->arch, sky_buckets_take(&reader, at + step - 1), sizeof(uint32_t));
    sky_out_word(out, buffer->arch, outside + sky_buckets_take(&reader, UINT64_MAX),
                 sizeof(uint32_t));
}

static void readprofile_write_symbol(struct sky_out *out, uint64_t address, const char *name)
{
    sky_out_printf(out, "%016" PRIx64 " T ", address);
    for (size_t i = 0; name[i] && i < LONGEST_SYMBOL; i++)
        sky_out_char(out, isgraph((uint8_t)name[i]) ? name[i] : '_');
    sky_out_char(out, '\n');
}

void sky_readprofile_write_map(const struct sky_readprofile *plan,
                               const struct sky_profile_buffer *buffer, struct sky_out *out)
{
    const struct sky_function *last = NULL;
    uint64_t floor = plan->start;
    readprofile_write_symbol(out, plan->start, "_stext");
    SKY_VEC_EACH(hit, &buffer->hits) {
        uint64_t address = hit->location.link_address;
        if (address < plan->start || address >= plan->end)
            continue;
        if (hit->location.function != last)
            readprofile_write_symbol(out, SKY_MAX(readprofile_function_start(hit), floor),
                                     hit->location.function->symbol);
        last = hit->location.function;
        floor = address + 1;
    }
    readprofile_write_symbol(out, plan->end, "_etext");
}
