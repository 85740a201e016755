#include "stack/unwind.h"

#include <elfutils/libdwfl.h>
#include <sys/uio.h>

struct session {
    pid_t pid;
    struct sky_unwound_thread *thread;
    struct user_regs_struct registers;
    bool past_first_frame;
};

/* Unwind tables are in the modules themselves, and a stopped program should not wait for more. */
static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

/* To libdw the process has one thread, whose registers are those of the one being unwound. */
static pid_t next_thread(Dwfl *dwfl, void *context, void **thread_context)
{
    (void)dwfl;
    if (*thread_context)
        return 0;
    *thread_context = context;
    return ((struct session *)context)->pid;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)dwfl;
    struct iovec here = {word, sizeof *word}, there = {(void *)address, sizeof *word};
    return process_vm_readv(((struct session *)context)->pid, &here, 1, &there, 1, 0) ==
           sizeof *word;
}

/* After a call through a bad pointer there is no code to unwind, but the return address is on top.
 */
static void skip_missing_code(struct session *session)
{
    struct user_regs_struct *r = &session->registers;
    Dwarf_Word word;
    if (read_word(NULL, r->rip & ~7ULL, &word, session) || !session->thread->capacity ||
        !read_word(NULL, r->rsp, &word, session))
        return;
    session->thread->chain[session->thread->size++] = word;
    r->rip = word - 1;
    r->rsp += sizeof word;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct user_regs_struct *r = &((struct session *)context)->registers;
    /* In the order of the x86-64 psABI's DWARF numbers. */
    const Dwarf_Word values[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                 r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                 r->r12, r->r13, r->r14, r->r15, r->rip};
    return dwfl_thread_state_registers(thread, 0, SKY_COUNT_OF(values), values);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct session *session = context;
    struct sky_unwound_thread *thread = session->thread;
    Dwarf_Addr pc;
    if (thread->size == thread->capacity || !dwfl_frame_pc(frame, &pc, NULL) || pc == 0)
        return DWARF_CB_ABORT;
    if (session->past_first_frame)
        thread->chain[thread->size++] = pc;
    session->past_first_frame = true;
    return DWARF_CB_OK;
}

int sky_unwind_with_libdw(pid_t pid, struct sky_unwound_thread *threads, size_t count)
{
    static const Dwfl_Callbacks files = {.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = no_debug_file};
    static const Dwfl_Thread_Callbacks access = {.next_thread = next_thread,
                                                 .memory_read = read_word,
                                                 .set_initial_registers = set_registers};
    struct session session = {.pid = pid};
    Dwfl *dwfl = dwfl_begin(&files);
    int result = 0;
    if (!dwfl || dwfl_linux_proc_report(dwfl, pid) != 0 || dwfl_report_end(dwfl, NULL, NULL) != 0 ||
        !dwfl_attach_state(dwfl, NULL, pid, &access, &session))
        result =
            sky_fail(SKY_ERR_SYSTEM, "cannot read the modules of process %d to unwind it", pid);
    for (size_t i = 0; result == 0 && i < count; i++) {
        session = (struct session){pid, &threads[i], threads[i].registers, false};
        skip_missing_code(&session);
        /* It also fails at the outermost frame of many a sound stack. */
        (void)dwfl_getthread_frames(dwfl, pid, add_frame, &session);
    }
    dwfl_end(dwfl);
    return result;
}
