/* The functions at which recording starts, stops or takes a snapshot. */
#include <string.h>

#include "record/recorder.h"
#include "record/tracee.h"
#include "stack/unwind.h"

enum {
    /* Unwinding takes milliseconds, so later regions start with only the frames that they show. */
    MAX_UNWINDS = 32
};

struct hook_search {
    const struct sky_module *module;
    const struct sky_mapping *mapping;
    struct sky_record_hook *hook;
    struct request *request;
};

static int hook_add(void *context, const struct sky_elf_function *function)
{
    const struct hook_search *search = context;
    struct request *request = search->request;
    uint64_t offset = sky_module_offset(search->module, function->start) - search->mapping->offset;
    uint32_t count = SKY_MIN(request->hook_count, SESSION_MAX_HOOKS), i = 0;
    if (function->indirect || offset >= search->mapping->size)
        return 0;
    while (i < count && request->hooks[i].address != search->mapping->address + offset)
        i++;
    if (i == SESSION_MAX_HOOKS)
        return 0;
    if (i == count) {
        request->hooks[i] = (struct hook){search->mapping->address + offset, 0};
        request->hook_count = count + 1;
    }
    request->hooks[i].actions |= search->hook->action;
    search->hook->found = true;
    return 0;
}

void hooks_find(struct recorder *recorder, const struct sky_mapping *mapping,
                struct request *request)
{
    struct sky_elf *elf = sky_namer_elf(recorder->namer, mapping->module);
    for (size_t i = 0; elf && i < recorder->options->hook_count; i++) {
        struct hook_search search = {sky_elf_module(elf), mapping, &recorder->options->hooks[i],
                                     request};
        sky_elf_find_function(elf, search.hook->function, hook_add, &search);
    }
}

/* The thread logs its own chain, since its exit is still to come; the others' follow their flow. */
static void hook_answer_end(struct recorder *recorder, struct traced_thread *thread,
                            struct request *request)
{
    flight_unwind(recorder, thread->process);
    if (thread->caller_count)
        memcpy(request->chain, thread->callers, thread->caller_count * sizeof *thread->callers);
    request->chain_size = thread->caller_count;
    thread->caller_count = 0;
}

void hook_answer(struct recorder *recorder, uint32_t index)
{
    struct slot *slot = &recorder->session->slots[index];
    if (recorder->flight && slot->request.actions == HOOK_SNAPSHOT) {
        flight_snapshot(recorder);
        return;
    }
    if (recorder->flight && slot->request.actions == HOOK_END) {
        hook_answer_end(recorder, &recorder->threads[index], &slot->request);
        return;
    }
    if (recorder->unwinds++ >= MAX_UNWINDS)
        return;
    struct sky_unwound_thread thread = {.chain = slot->request.chain,
                                        .capacity = SKY_COUNT_OF(slot->request.chain)};
    registers_to_kernel(&thread.registers, &slot->registers);
    callers_find(recorder, recorder->threads[index].process, &thread, 1);
    slot->request.chain_size = thread.size;
}
