#include "sources/qemu/machine.h"

#include <string.h>

enum {
    MAX_CPUS = 1 << 16
};

struct qemu_machine_task {
    struct qemu_thread thread;
    uint32_t process;
    uint32_t module; /* the last that it was seen to run, or SKY_NONE */
    bool in_user_code;
};

int qemu_machine_open(struct qemu_machine *machine, struct qemu_code *code)
{
    *machine = (struct qemu_machine){.first_process = SKY_NONE};
    SKY_TRY(SKY_VEC_EXTEND(&machine->cpus, 1));
    return qemu_view_open(&machine->view, code, SKY_NONE);
}

static int machine_name_task(struct qemu_machine_task *task, const char *command)
{
    const struct qemu_journal *journal = &task->thread.journal;
    SKY_TRY(sky_writer_set_command(journal->writer, task->process, command, strlen(command) + 1));
    return sky_writer_set_thread_name(journal->writer, journal->thread, basename(command));
}

static int machine_add_task(struct qemu_machine *machine, struct qemu_cpu *cpu)
{
    uint32_t number = ++machine->task_count;
    int process = sky_writer_add_process(machine->view.code->writer,
                                         &(struct sky_process){.pid = number, .parent = SKY_NONE});
    SKY_TRY(process);
    if (number == 1)
        machine->first_process = process;
    cpu->task = calloc(1, sizeof *cpu->task);
    if (!cpu->task)
        return sky_fail_nomem();
    cpu->task->process = process;
    cpu->task->module = SKY_NONE;
    SKY_TRY(qemu_thread_open(&cpu->task->thread, &machine->view, process, number));
    return machine_name_task(cpu->task, "[kernel]");
}

static int machine_close_task(struct qemu_machine_task *task)
{
    int result = task ? qemu_thread_close(&task->thread) : 0;
    free(task);
    return result;
}

static struct qemu_machine_task *machine_take_asleep(struct qemu_machine *machine, uint64_t key)
{
    const uint64_t *found = sky_map_find(&machine->asleep, key);
    struct qemu_machine_task *task = found ? (void *)(uintptr_t)*found : NULL;
    sky_map_remove(&machine->asleep, key);
    return task;
}

/*
 * A new task may have the key of a dead one. On x86 it cannot, as keys are depths in a stack. On
 * Arm the switch ends in a return, and only a task that has been there before returns to a call.
 */
static bool machine_is_new_task(const struct qemu_machine *machine, uint64_t pc)
{
    const struct qemu_code *code = machine->view.code;
    uint8_t bytes[4];
    struct sky_insn insn;
    return code->guest->arch == SKY_ARCH_AARCH64 &&
           !(qemu_view_read(&machine->view, pc - sizeof bytes, bytes, sizeof bytes) &&
             code->isa->decode(bytes, sizeof bytes, pc - sizeof bytes, &insn) &&
             insn.branch == SKY_BRANCH_CALL);
}

static void machine_note_switch(struct qemu_machine *machine, struct qemu_cpu *cpu, bool in)
{
    struct qemu_thread *thread = &cpu->task->thread;
    thread->due_time = 0;
    qemu_journal_event(&thread->journal, &(struct sky_event){.kind = SKY_EVENT_TASK_SWITCH,
                                                             .time = cpu->switch_time,
                                                             .task = {in, machine->cpu}});
}

static int machine_switch_in(struct qemu_machine *machine, struct qemu_cpu *cpu, uint64_t pc)
{
    struct qemu_machine_task *task = machine_take_asleep(machine, cpu->in_key);
    if (task && !machine_is_new_task(machine, pc)) {
        cpu->task = task;
    } else {
        SKY_TRY(machine_close_task(task));
        SKY_TRY(machine_add_task(machine, cpu));
    }
    machine_note_switch(machine, cpu, true);
    return 0;
}

static int machine_switch_out(struct qemu_machine *machine, struct qemu_cpu *cpu)
{
    SKY_TRY(machine_close_task(machine_take_asleep(machine, cpu->out_key)));
    qemu_thread_sleep(&cpu->task->thread);
    machine_note_switch(machine, cpu, false);
    SKY_TRY(sky_map_put(&machine->asleep, cpu->out_key, (uintptr_t)cpu->task));
    cpu->task = NULL;
    cpu->switching = false;
    return 0;
}

/* Calls a task after the last program, as opposed to a library, whose code it ran. */
static int machine_watch_program(struct qemu_machine *machine, struct qemu_machine_task *task)
{
    const struct qemu_code *code = machine->view.code;
    const struct qemu_block *block = &code->blocks.items[task->thread.block];
    uint32_t module = block->mapping.module;
    if (task->thread.in_user_mode && !task->in_user_code) {
        task->in_user_code = true;
        SKY_TRY(machine_name_task(task, "[user]"));
    }
    if (module == SKY_NONE || module == task->module)
        return 0;
    const char *path = sky_elf_module(sky_namer_elf(code->namer, module))->path;
    if (strstr(basename(path), ".so"))
        return 0;
    task->module = module;
    task->in_user_code = true;
    return machine_name_task(task, path);
}

ssize_t qemu_machine_run(struct qemu_machine *machine, const uint32_t *words, size_t count)
{
    const struct qemu_code *code = machine->view.code;
    struct qemu_cpu *cpu = &machine->cpus.items[machine->cpu];
    if (words[0] >= code->links.count)
        return 0;
    if (cpu->task && cpu->switching) {
        const struct qemu_block *last = &code->blocks.items[cpu->task->thread.block];
        if (last->first_branch < last->count)
            SKY_TRY(machine_switch_out(machine, cpu));
        count = 1;
    }
    if (!cpu->task) {
        uint64_t pc = code->links.items[words[0]].pc;
        /* An x86 CPU starts in 16-bit mode, and is surely past 32-bit mode once in the kernel. */
        cpu->started |= code->guest->arch != SKY_ARCH_X86_64 || pc >= code->guest->kernel_start ||
                        machine->joined_late;
        if (machine->stopped || !cpu->started)
            return 1;
        SKY_TRY(machine_switch_in(machine, cpu, pc));
    }
    size_t taken = qemu_thread_run(&cpu->task->thread, words, count);
    SKY_TRY(cpu->task->thread.journal.error);
    SKY_TRY(machine_watch_program(machine, cpu->task));
    return (ssize_t)taken;
}

int qemu_machine_record(struct qemu_machine *machine, enum qemu_record kind, const uint64_t *words)
{
    struct qemu_cpu *cpu = &machine->cpus.items[machine->cpu];
    if (kind == QEMU_CPU) {
        machine->cpu = words[0] % MAX_CPUS;
        return SKY_VEC_EXTEND(&machine->cpus, machine->cpu + 1);
    }
    if (kind == QEMU_CLOCK && !cpu->task)
        cpu->switch_time = words[0];
    if (!cpu->task)
        return 0;
    switch (kind) {
    case QEMU_LEFT_EARLY:
        qemu_thread_left_early(&cpu->task->thread, words[0]);
        return 0;
    case QEMU_CLOCK:
        cpu->task->thread.due_time = words[0];
        return 0;
    case QEMU_TASK_OUT:
        cpu->out_key = words[1];
        return 0;
    case QEMU_TASK_IN:
        cpu->switch_time = words[0];
        cpu->in_key = words[1];
        cpu->switching = true;
        return 0;
    default:
        return 0;
    }
}

int qemu_machine_start(struct qemu_machine *machine)
{
    struct qemu_cpu *cpu = &machine->cpus.items[machine->cpu];
    if (machine->task_count)
        return 0;
    machine->joined_late = true;
    SKY_TRY(machine_add_task(machine, cpu));
    machine_note_switch(machine, cpu, true);
    return 0;
}

int qemu_machine_stop(struct qemu_machine *machine)
{
    int result = 0;
    SKY_VEC_EACH(cpu, &machine->cpus) {
        int closed = machine_close_task(cpu->task);
        result = result < 0 ? result : closed;
        cpu->task = NULL;
    }
    SKY_MAP_EACH(entry, &machine->asleep) {
        int closed = machine_close_task((void *)(uintptr_t)entry->value);
        result = result < 0 ? result : closed;
    }
    sky_map_free(&machine->asleep);
    machine->stopped = true;
    return result;
}

void qemu_machine_free(struct qemu_machine *machine)
{
    qemu_machine_stop(machine);
    SKY_VEC_FREE(&machine->cpus);
    qemu_view_free(&machine->view);
}
