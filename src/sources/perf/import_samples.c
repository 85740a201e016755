#include "sources/perf/import_samples.h"

#include <stdio.h>
#include <string.h>

static const char kernel_path[] = "[kernel.kallsyms]";

/* What a first pass over the records shows. */
struct survey {
    SKY_VEC(uint64_t) samples; /* by event */
    uint64_t kernel_text;
    struct sky_perf_build_id kernel_build_id;
};

static const char *event_name(const struct sky_perf_event *event)
{
    return event->name ? event->name : "unnamed event";
}

static const struct sky_perf_event *event_of(const struct sky_perf_record *record)
{
    return (const struct sky_perf_event *)record->attr;
}

static bool is_mapping(const struct sky_perf_record *record)
{
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

/* Also gives a mapping the build id that the file keeps apart from it. */
static void read_record(const struct sky_perf_file *file, size_t index,
                        struct sky_perf_record *record)
{
    sky_perf_file_record(file, index, record);
    if (is_mapping(record) && record->mapping.build_id_size == 0) {
        struct sky_perf_build_id id = sky_perf_file_build_id(file, record->mapping.path);

        record->mapping.build_id = id.bytes;
        record->mapping.build_id_size = id.size;
    }
}

static int take_survey(const struct sky_perf_file *file, struct survey *survey)
{
    SKY_TRY(SKY_VEC_EXTEND(&survey->samples, file->events.count));
    survey->kernel_build_id = sky_perf_file_build_id(file, kernel_path);
    for (size_t i = 0; i < file->records.count; i++) {
        struct sky_perf_record record;

        sky_perf_file_record(file, i, &record);
        if (record.type == PERF_RECORD_SAMPLE && record.attr->sample_type & PERF_SAMPLE_IP)
            survey->samples.items[event_of(&record) - file->events.items]++;
        if (!is_mapping(&record) ||
            strncmp(record.mapping.path, kernel_path, strlen(kernel_path)) != 0)
            continue;
        survey->kernel_text = record.mapping.offset;
        if (record.mapping.build_id_size > 0)
            survey->kernel_build_id =
                (struct sky_perf_build_id){record.mapping.build_id, record.mapping.build_id_size};
    }
    return 0;
}

static bool running_kernel_has(struct sky_perf_build_id id)
{
    uint8_t notes[4096];
    FILE *file = fopen("/sys/kernel/notes", "re");

    if (!file)
        return false;

    size_t size = fread(notes, 1, sizeof notes, file);

    fclose(file);
    return memmem(notes, size, id.bytes, id.size) != NULL;
}

/* The same build is not enough: each boot loads it somewhere else. */
static bool is_from_running_kernel(const struct survey *survey)
{
    struct sky_kallsyms symbols = {0};

    if (survey->kernel_text == 0 ||
        (survey->kernel_build_id.size > 0 && !running_kernel_has(survey->kernel_build_id)))
        return false;

    bool same = sky_kallsyms_read(&symbols, "/proc/kallsyms") == 0 &&
                symbols.text_start == survey->kernel_text;

    sky_kallsyms_free(&symbols);
    return same;
}

/* "cycles" also means "cycles:ppp". */
static bool is_called(const struct sky_perf_event *event, const char *wanted)
{
    size_t length = strlen(wanted);

    return strncmp(event_name(event), wanted, length) == 0 &&
           strchr(":/", event_name(event)[length]);
}

static int choose_event(const struct sky_perf_file *file, const struct survey *survey,
                        const char *wanted)
{
    int best = -1;

    for (int i = 0; i < (int)file->events.count; i++)
        if (survey->samples.items[i] > (best < 0 ? 0 : survey->samples.items[best]) &&
            (!wanted || is_called(&file->events.items[i], wanted)))
            best = i;
    if (best >= 0)
        return best;
    if (wanted)
        return sky_fail(SKY_ERR_NOT_FOUND,
                        "there are no samples of '%s'; `perf evlist` shows the events", wanted);
    return sky_fail(SKY_ERR_NOT_FOUND, "there are no samples to import%s%s",
                    file->damage[0] ? ": " : "", file->damage);
}

static void warn_of_gaps(const struct sky_perf_file *file, const struct survey *survey,
                         size_t chosen, const struct sky_perf_modules *modules,
                         const struct sky_sample_import *options)
{
    const struct sky_perf_event *events = file->events.items;

    if (file->damage[0])
        options->warn("%s; what came before is imported", file->damage);
    for (size_t i = 0; i < file->events.count && !options->event; i++)
        if (i != chosen && survey->samples.items[i] > 0)
            options->warn("took %s and left out %s, which --event chooses",
                          event_name(&events[chosen]), event_name(&events[i]));
    if (events[chosen].attr.exclude_callchain_user)
        options->warn(
            "call chains from --call-graph dwarf or lbr are not read; use perf record -g");
    SKY_VEC_EACH(path, &modules->changed)
        options->warn("%s is missing or has changed, so its functions have no names", *path);
}

static int add_records(const struct sky_perf_file *file, const struct sky_perf_event *event,
                       struct sky_sample_trace *trace)
{
    for (size_t i = 0; i < file->records.count; i++) {
        struct sky_perf_record record;

        read_record(file, i, &record);
        if (record.type != PERF_RECORD_SAMPLE || event_of(&record) == event)
            SKY_TRY(sky_sample_trace_add(trace, &record));
    }
    return 0;
}

static int convert(const struct sky_perf_file *file, const struct survey *survey,
                   struct sky_writer *writer, const struct sky_sample_import *options,
                   struct sky_sample_totals *totals)
{
    int chosen = choose_event(file, survey, options->event);

    SKY_TRY(chosen);

    const struct sky_perf_event *event = &file->events.items[chosen];
    struct sky_sample_source source = {.arch = sky_perf_arch(file->arch ? file->arch : ""),
                                       .same_kernel = is_from_running_kernel(survey),
                                       .event = event_name(event),
                                       .type = event->attr.type,
                                       .config = event->attr.config};
    struct sky_sample_trace *trace;

    if (file->damage[0])
        SKY_TRY(sky_writer_incomplete(writer, file->damage));
    SKY_TRY(sky_sample_trace_open(writer, &source, &trace));

    int result = add_records(file, event, trace);

    if (result == 0)
        result = sky_sample_trace_finish(trace, totals);
    if (result == 0 && options->warn)
        warn_of_gaps(file, survey, chosen, sky_sample_trace_modules(trace), options);
    sky_sample_trace_close(trace);
    return result;
}

int sky_perf_import_samples(struct sky_perf_file *file, const char *output,
                            const struct sky_sample_import *options,
                            struct sky_sample_totals *totals)
{
    struct survey survey = {0};
    struct sky_writer *writer;

    SKY_TRY(sky_writer_create(output, &writer));
    sky_perf_file_sort(file);

    int result = take_survey(file, &survey);

    if (result == 0)
        result = convert(file, &survey, writer, options, totals);
    SKY_VEC_FREE(&survey.samples);
    if (result == 0)
        return sky_writer_close(writer, NULL);
    sky_writer_abort(writer);
    return result;
}
