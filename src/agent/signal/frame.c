/* Signal frames, as Linux lays them out in arch/x86/kernel/signal_64.c. */
#include "agent/code/watch.h"
#include "agent/runtime/entry.h"
#include "agent/signal/signal.h"

struct frame {
    uint64_t restorer;
    struct context context;
    siginfo_t info;
};

/* What the kernel notes in the unused end of the FXSAVE area. */
struct vector_note {
    uint32_t magic, extended_size;
    uint64_t features;
    uint32_t size, padding[7];
};

enum {
    NOTE_OFFSET = 464,
    HEADER_OFFSET = 512,
    HEADER_SIZE = 64,
    NOTE_MAGIC = 0x46505853,
    END_MAGIC = 0x46505845,
    LEGACY_FEATURES = 3,
    PROTECTION_KEYS = 1 << 9,
    /* UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS. */
    CONTEXT_FLAGS = 7,
    USER_STACK_SEGMENT = 0x2b,
    /* The arithmetic flags, DF and AC. */
    USER_FLAGS = 0x40cd5,
};

static const uint8_t context_index[REG_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

void context_read(const struct context *context, struct registers *regs)
{
    for (int reg = 0; reg < REG_COUNT; reg++)
        regs->gpr[reg] = context->machine.gregs[context_index[reg]];
    regs->flags = context->machine.gregs[REG_EFL];
    regs->pc = context->machine.gregs[REG_RIP];
}

void signal_set_flags(struct thread *thread, uint64_t flags)
{
    thread->regs.flags = (thread->regs.flags & ~USER_FLAGS) | (flags & USER_FLAGS);
    thread->stepping = flags & FLAG_TRAP;
}

void frame_learn(const struct context *context)
{
    const struct vector_note *note = (void *)((uint8_t *)context->machine.fpregs + NOTE_OFFSET);
    thread_self()->vector_features = note->features;
    thread_self()->vector_size = note->size;
}

uint64_t frame_size(void)
{
    struct thread *thread = thread_self();
    /* A kick arrives before it returns, in a frame to learn from. */
    if (!thread->vector_size) {
        signal_kick(thread);
        thread->kicked = false;
    }
    return thread->vector_size + sizeof(uint32_t) + 64 + sizeof(struct frame) + 24;
}

static bool push_vector_state(const struct thread *thread, uint64_t area)
{
    static const uint8_t header[HEADER_SIZE];
    const uint32_t end = END_MAGIC;
    struct vector_note note = {NOTE_MAGIC,
                               thread->vector_size + sizeof end,
                               thread->vector_features,
                               thread->vector_size,
                               {0}};
    watch_before_kernel_write(area, note.extended_size);
    if (!program_write(area + HEADER_OFFSET, header, sizeof header) ||
        !program_write(area + note.size, &end, sizeof end) || !guarded_xsave(area, note.features))
        return false;
    memcpy((uint8_t *)area + NOTE_OFFSET, &note, sizeof note);
    /* So that a handler's changes to the legacy registers count, even if they were unused. */
    *(uint64_t *)(area + HEADER_OFFSET) |= LEGACY_FEATURES;
    return true;
}

uint64_t frame_push(struct thread *thread, uint64_t sp, uint64_t restorer,
                    const struct signal *signal)
{
    uint64_t area = align_down(sp - thread->vector_size - sizeof(uint32_t), 64);
    uint64_t address = align_down(area - sizeof(struct frame), 16) - 8;
    struct frame frame = {.restorer = restorer,
                          .context = {.flags = CONTEXT_FLAGS,
                                      .stack = thread->alternate_stack,
                                      .machine.fpregs = (void *)area,
                                      .mask = thread->signal_mask},
                          .info = signal->info};
    greg_t *saved = frame.context.machine.gregs;
    for (int reg = 0; reg < REG_COUNT; reg++)
        saved[context_index[reg]] = (greg_t)thread->regs.gpr[reg];
    saved[REG_RIP] = (greg_t)thread->regs.pc;
    saved[REG_EFL] = (greg_t)(thread->regs.flags | (thread->stepping ? FLAG_TRAP : 0));
    saved[REG_CSGSFS] = USER_CODE_SEGMENT | (greg_t)USER_STACK_SEGMENT << 48;
    saved[REG_ERR] = (greg_t)signal->error;
    saved[REG_TRAPNO] = (greg_t)signal->trap;
    saved[REG_OLDMASK] = (greg_t)thread->signal_mask;
    saved[REG_CR2] = (greg_t)signal->address;
    return push_vector_state(thread, area) && program_write(address, &frame, sizeof frame) ? address
                                                                                           : 0;
}

uint64_t frame_context(uint64_t frame)
{
    return frame + offsetof(struct frame, context);
}

uint64_t frame_info(uint64_t frame)
{
    return frame + offsetof(struct frame, info);
}

static void clear_features(uint64_t features)
{
    /* xrstor may touch the whole area, though it takes only MXCSR from this one. */
    static _Alignas(64) uint32_t initial[3072];
    initial[6] = 0x1f80;
    guarded_xrstor((uint64_t)initial, features & ~PROTECTION_KEYS);
}

void frame_clear_vector_state(void)
{
    frame_size();
    clear_features(thread_self()->vector_features);
}

bool frame_restore_vector_state(uint64_t area)
{
    struct vector_note note;
    if (!area) {
        frame_clear_vector_state();
        return true;
    }
    if (!program_read(&note, area + NOTE_OFFSET, sizeof note))
        return false;
    if (note.magic == NOTE_MAGIC)
        return guarded_xrstor(area, note.features);
    frame_clear_vector_state();
    return guarded_fxrstor(area);
}
