#include "agent/hot/profile.h"

#include "agent/translate/plan.h"
#include "agent/translate/targets.h"

enum {
    /* Following a record takes about 100 times as long as running it. */
    SAMPLE_RECORDS = 160,
    FIRST_INTERVAL = 384 << 10, /* log bytes between samples; it grows while nothing gets hot */
    MAX_INTERVAL = 16 << 20,
    /* Samples before a page gets counters, and before its first layout. Later ones take longer. */
    WARM_SAMPLES = 32,
    HOT_SAMPLES = 400,
    MAX_LAYOUTS = 8,
    MAX_SPOTS = 448,
};

struct replay {
    const uint8_t *log, *end;
    uint64_t pc;
    struct page *page, *hot;
};

static size_t spot_index(const struct profile *profile, size_t offset)
{
    size_t index = offset * 40503 / 64 % SKY_COUNT_OF(profile->spots);
    while (profile->spots[index].key && profile->spots[index].key != offset + 1)
        index = (index + 1) % SKY_COUNT_OF(profile->spots);
    return index;
}

struct spot profile_at(const struct profile *profile, size_t offset)
{
    return profile->spots[spot_index(profile, offset)];
}

static void profile_halve(struct profile *profile)
{
    for (size_t i = 0; i < SKY_COUNT_OF(profile->spots); i++) {
        struct spot *spot = &profile->spots[i];
        spot->arrivals -= spot->arrivals / 2;
        spot->taken -= spot->taken / 2;
        spot->fell -= spot->fell / 2;
    }
}

/* Where to count something at the replay's pc. */
static struct spot *replay_spot(struct replay *replay)
{
    static struct spot nowhere;
    struct page *page = replay->page;
    page->samples += !page->profile;
    if (!page->profile && page->samples >= WARM_SAMPLES)
        page->profile =
            memset(pool_reuse(POOL_PROFILES, sizeof *page->profile), 0, sizeof *page->profile);
    struct profile *profile = page->profile;
    if (!profile)
        return &nowhere;
    struct spot *spot = &profile->spots[spot_index(profile, replay->pc % PAGE)];
    if (!spot->key && profile->used == MAX_SPOTS)
        return &nowhere;
    page->samples += !spot->laid_out;
    uint32_t hot_samples = space.options.eager_layout ? 2 * WARM_SAMPLES : HOT_SAMPLES;
    if (page->samples >= hot_samples << page->layouts && page->layouts < MAX_LAYOUTS)
        replay->hot = page;
    profile->used += !spot->key;
    spot->key = replay->pc % PAGE + 1;
    if ((spot->arrivals | spot->taken | spot->fell) > INT16_MAX)
        profile_halve(profile);
    return spot;
}

/* Returns whether there is settled code at the address. */
static bool replay_move(struct replay *replay, uint64_t pc)
{
    replay->pc = pc;
    if (!replay->page || replay->page->address != align_down(pc, PAGE))
        replay->page = page_find(pc);
    return replay->page && !replay->page->suspect && !replay->page->checked;
}

static bool replay_arrive(struct replay *replay, uint64_t pc, unsigned arrival)
{
    if (!replay_move(replay, pc))
        return false;
    struct spot *spot = replay_spot(replay);
    spot->arrivals++;
    spot->arrival |= arrival;
    return true;
}

static bool replay_indirect(struct replay *replay, enum insn_kind kind)
{
    uint64_t target = target_read(&replay->log);
    return kind == INSN_RETURN ? replay_move(replay, target)
                               : replay_arrive(replay, target, ARRIVES_INDIRECTLY);
}

static bool replay_step(struct replay *replay)
{
    size_t offset = replay->pc % PAGE;
    const uint8_t *bytes = page_bytes(replay->page) + offset;
    const struct shape *shape = decode(bytes, PAGE - offset);
    if (!shape)
        return false;
    enum insn_kind kind = shape->kind;
    uint64_t next = replay->pc + shape->size;
    if (kind < INSN_BRANCH)
        return replay_move(replay, next);
    if (kind > INSN_RETURN || replay->log >= replay->end)
        return false;
    if (kind >= INSN_INDIRECT_JUMP)
        return replay_indirect(replay, kind);

    uint64_t target = next + branch_distance(bytes, shape);
    if (kind == INSN_JUMP || kind == INSN_CALL) {
        replay->log += target <= replay->pc;
        return replay_arrive(replay, target, kind == INSN_CALL ? ARRIVES_CALLED : 0);
    }
    struct spot *spot = replay_spot(replay);
    bool fell = *replay->log++;
    spot->fell += fell;
    spot->taken += !fell;
    return fell ? replay_move(replay, next) : replay_arrive(replay, target, 0);
}

/* From here on only code that this layout has not seen counts toward the next. */
static void lay_out(struct thread *thread, struct page *page)
{
    layout_page(thread, page);
    page->layouts++;
    page->samples = 0;
    for (size_t i = 0; i < SKY_COUNT_OF(page->profile->spots); i++)
        page->profile->spots[i].laid_out = page->profile->spots[i].key != 0;
}

void profile_sample(struct thread *thread)
{
    static uint32_t interval = FIRST_INTERVAL;
    const uint8_t *log = thread->slot->log;
    if (!thread->log_origin || (thread->unsampled < interval && !space.options.eager_layout))
        return;
    size_t size = SKY_MIN(thread->log + 1 - (uint64_t)log, SAMPLE_RECORDS);
    if (size < SAMPLE_RECORDS / 4)
        return;
    thread->unsampled = 0;
    struct replay replay = {.log = log, .end = log + size};
    lock_take(&space.lock);
    if (replay_move(&replay, thread->log_origin))
        while (replay_step(&replay))
            ;
    if (replay.hot)
        lay_out(thread, replay.hot);
    interval = replay.hot ? SKY_MAX(interval / 2, FIRST_INTERVAL)
                          : SKY_MIN(interval + interval / 24, MAX_INTERVAL);
    lock_drop(&space.lock);
}
