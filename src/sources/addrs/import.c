#include "sources/addrs/import.h"

#include <inttypes.h>
#include <limits.h>

#include "format/builder.h"
#include "format/weights.h"
#include "symbols/namer.h"

enum {
    PAGE_SIZE = 4096
};

struct importer {
    const struct sky_addrs_options *options;
    struct sky_addrs_summary *summary;
    struct sky_writer *writer;
    struct sky_namer *namer;
    struct sky_builder *builder;
    struct sky_list list;
    const struct sky_elf *elf; /* the namer's */
    uint32_t module;
    enum sky_arch arch;
    uint64_t bias;                 /* from link addresses to the list's */
    uint64_t code_start, code_end; /* in the list's terms */
};

static int import_program(struct importer *importer)
{
    char path[PATH_MAX];
    struct sky_elf *elf;
    if (!realpath(importer->options->elf, path))
        return sky_fail_errno("cannot open %s", importer->options->elf);
    SKY_TRY(sky_elf_open(path, &elf));
    int index = sky_namer_add_elf(importer->namer, elf);
    SKY_TRY(index);
    importer->module = (uint32_t)index;
    importer->elf = elf;
    importer->arch = sky_elf_arch(elf);
    const struct sky_module *module = sky_elf_module(elf);
    if (!module->load_count || !sky_elf_text_range(elf, &importer->code_start, &importer->code_end))
        return sky_fail(SKY_ERR_FORMAT, "%s is not a linked program or library", path);
    if (importer->options->base != SKY_UNKNOWN)
        importer->bias = importer->options->base - module->loads->address / PAGE_SIZE * PAGE_SIZE;
    importer->code_start += importer->bias;
    importer->code_end += importer->bias;
    return 0;
}

static int import_describe(struct importer *importer)
{
    struct sky_writer *writer = importer->writer;
    const struct sky_module *module = importer->elf ? sky_elf_module(importer->elf) : NULL;
    const char *command = module ? module->path : "";
    SKY_TRY(sky_writer_property(writer, "source", "address list"));
    SKY_TRY(sky_writer_property(writer, SKY_PROPERTY_WEIGHTS, SKY_WEIGHTS_ARE_COUNTS));
    SKY_TRY(
        sky_writer_add_process(writer, &(struct sky_process){.pid = 1,
                                                             .parent = SKY_NONE,
                                                             .command = command,
                                                             .command_size = strlen(command) + 1}));
    SKY_TRY(sky_writer_add_thread(writer, &(struct sky_thread){.tid = 1}));
    SKY_TRY(sky_writer_add_space(writer,
                                 &(struct sky_space){.arch = importer->arch, .parent = SKY_NONE}));
    for (size_t i = 0; module && i < module->load_count; i++) {
        const struct sky_load *load = &module->loads[i];
        struct sky_mapping mapping = {load->address + importer->bias, load->size, load->offset,
                                      importer->module, 0};
        SKY_TRY(sky_writer_mapping(writer, 0, &mapping));
    }
    return sky_builder_open(writer, 0, 0, &importer->builder);
}

static int import_entry(struct importer *importer, struct sky_list_entry *entry)
{
    const struct sky_list *list = &importer->list;
    struct sky_addrs_summary *summary = importer->summary;
    if (!sky_slots_read(importer->arch, importer->options->slots, &entry->address))
        return sky_fail(SKY_ERR_FORMAT, "%s:%" PRIu64 ": 0x%" PRIx64 " is not an IA-64 slot%s",
                        list->lines.path, list->line, entry->address,
                        importer->options->slots == SKY_SLOTS_ANY ? "" : " in that numbering");
    if (entry->count > INT64_MAX - summary->samples)
        return sky_fail(SKY_ERR_LIMIT, "%s:%" PRIu64 ": the counts add up to more than 2^63",
                        list->lines.path, list->line);
    if (!entry->count)
        return 0;
    summary->samples += entry->count;
    if (entry->address >= importer->code_start && entry->address < importer->code_end)
        SKY_TRY(sky_namer_ran(
            importer->namer, importer->module,
            sky_module_offset(sky_elf_module(importer->elf), entry->address - importer->bias), 1));
    else if (importer->elf)
        summary->outside += entry->count;
    /* A time of 0 would mean that there is none. */
    struct sky_event sample = {.kind = SKY_EVENT_SAMPLE,
                               .time = entry->has_time ? SKY_MAX(entry->time, 1) : 0,
                               .sample = {.pc = entry->address, .weight = entry->count}};
    sky_builder_event(importer->builder, &sample);
    return 0;
}

static int import_list(struct importer *importer, const char *input, const char *output)
{
    struct sky_addrs_summary *summary = importer->summary;
    SKY_TRY(sky_writer_create(output, &importer->writer));
    SKY_TRY(sky_namer_open(importer->writer, &importer->namer));
    if (importer->options->elf)
        SKY_TRY(import_program(importer));
    SKY_TRY(import_describe(importer));
    SKY_TRY(sky_list_open(&importer->list, input, importer->options->columns, importer->code_start,
                          importer->code_end));
    summary->title_lines = importer->list.title_lines;
    summary->guessed = importer->list.guessed;
    memcpy(summary->layout, importer->list.layout, sizeof summary->layout);
    struct sky_list_entry entry;
    for (int status; (status = sky_list_next(&importer->list, &entry));) {
        SKY_TRY(status);
        SKY_TRY(import_entry(importer, &entry));
    }
    if (summary->samples && summary->outside == summary->samples)
        return sky_fail(SKY_ERR_FORMAT,
                        "no address is in the code of %s, which is at 0x%" PRIx64 "-0x%" PRIx64
                        "; if it was loaded elsewhere, give --base",
                        importer->options->elf, importer->code_start, importer->code_end);
    return 0;
}

int sky_addrs_import(const char *input, const char *output, const struct sky_addrs_options *options,
                     struct sky_addrs_summary *summary)
{
    *summary = (struct sky_addrs_summary){0};
    struct importer importer = {.options = options, .summary = summary};
    int result = import_list(&importer, input, output);
    int closed = sky_builder_close(importer.builder);
    result = result < 0 ? result : closed;
    sky_list_close(&importer.list);
    sky_namer_close(importer.namer);
    if (result >= 0)
        return sky_writer_close(importer.writer, NULL);
    sky_writer_abort(importer.writer);
    return result;
}
