#include "export/intel_pt/packets.h"

#include <stdlib.h>

enum {
    PACKETS_SYNC_PERIOD = 16 << 10, /* perf's default */
    PACKETS_SHORT_TNT = 6,
};

int packets_open(struct packets *packets)
{
    *packets = (struct packets){.buffer = malloc(PACKETS_FULL + PACKETS_SLACK)};
    if (!packets->buffer)
        return sky_fail_nomem();
    struct pt_config config;
    pt_config_init(&config);
    config.begin = packets->buffer;
    config.end = packets->buffer + PACKETS_FULL + PACKETS_SLACK;
    packets->encoder = pt_alloc_encoder(&config);
    return packets->encoder ? 0 : sky_fail_nomem();
}

void packets_close(struct packets *packets)
{
    pt_free_encoder(packets->encoder);
    free(packets->buffer);
    packets->encoder = NULL;
    packets->buffer = NULL;
}

int packets_taken(struct packets *packets)
{
    if (packets->error)
        return sky_fail(SKY_ERR_INTERNAL, "libipt cannot encode a packet: %s",
                        pt_errstr(pt_errcode(packets->error)));
    packets->sync_due -= SKY_MIN(packets->sync_due, packets->size);
    packets->size = 0;
    pt_enc_sync_set(packets->encoder, 0);
    return 0;
}

static void packets_put(struct packets *packets, const struct pt_packet *packet)
{
    int size = pt_enc_next(packets->encoder, packet);
    if (size >= 0)
        packets->size += (size_t)size;
    else if (!packets->error)
        packets->error = size;
}

/* Writes the waiting outcomes in whichever form is shorter. */
static void packets_put_outcomes(struct packets *packets)
{
    bool is_long = packets->outcome_count > 7 * PACKETS_SHORT_TNT;
    while (packets->outcome_count) {
        unsigned count = packets->outcome_count;
        count = is_long ? count : SKY_MIN(count, PACKETS_SHORT_TNT);
        packets->outcome_count -= count;
        uint64_t bits = packets->outcomes >> packets->outcome_count & ((1ULL << count) - 1);
        packets_put(packets, &(struct pt_packet){.type = is_long ? ppt_tnt_64 : ppt_tnt_8,
                                                 .payload.tnt = {(uint8_t)count, bits}});
    }
}

static enum pt_ip_compression packets_compression(uint64_t ip, uint64_t last_ip)
{
    /* After a synchronisation point, perf would complete a short address from the one before it. */
    if (last_ip && !((ip ^ last_ip) >> 16))
        return pt_ipc_update_16;
    if (last_ip && !((ip ^ last_ip) >> 32))
        return pt_ipc_update_32;
    return (uint64_t)((int64_t)(ip << 16) >> 16) == ip ? pt_ipc_sext_48 : pt_ipc_full;
}

/* An `ip` of 0 is left out. */
static void packets_put_ip(struct packets *packets, enum pt_packet_type type, uint64_t ip)
{
    packets_put_outcomes(packets);
    struct pt_packet packet = {.type = type, .payload.ip = {pt_ipc_suppressed, ip}};
    if (ip) {
        packet.payload.ip.ipc = packets_compression(ip, packets->last_ip);
        packets->last_ip = ip;
    }
    packets_put(packets, &packet);
    packets->silent_loop = 0;
}

static void packets_put_time(struct packets *packets)
{
    uint64_t low_bytes = packets->time & ((1ULL << 56) - 1);
    packets_put(packets, &(struct pt_packet){.type = ppt_tsc, .payload.tsc.tsc = low_bytes});
}

static void packets_put_mode(struct packets *packets)
{
    struct pt_packet packet = {.type = ppt_mode, .payload.mode.leaf = pt_mol_exec};
    packet.payload.mode.bits.exec = pt_set_exec_mode(ptem_64bit);
    packets_put(packets, &packet);
}

/* A point from which a decoder can start. */
static void packets_put_sync(struct packets *packets)
{
    packets_put_outcomes(packets);
    packets->last_ip = 0;
    packets->returns.depth = 0;
    packets->sync_due = packets->size + PACKETS_SYNC_PERIOD;
    packets_put(packets, &(struct pt_packet){.type = ppt_psb});
    packets_put_time(packets);
    if (packets->enabled) {
        packets_put_mode(packets);
        packets_put_ip(packets, ppt_fup, packets->ip);
    }
    packets_put(packets, &(struct pt_packet){.type = ppt_psbend});
}

void packets_enable(struct packets *packets, uint64_t ip, uint64_t time)
{
    packets->time = time;
    if (packets->size >= packets->sync_due) {
        packets_put_sync(packets);
        packets_put_mode(packets);
    } else {
        packets_put_time(packets);
    }
    packets_put_ip(packets, ppt_tip_pge, ip);
    packets->ip = ip;
    packets->enabled = true;
}

/* Stops after the branch that a decoder comes to next. */
static void packets_leave(struct packets *packets)
{
    packets_put_ip(packets, ppt_tip_pgd, 0);
    packets->enabled = false;
}

void packets_disable(struct packets *packets)
{
    if (!packets->enabled)
        return;
    packets_put_ip(packets, ppt_fup, packets->ip);
    packets_leave(packets);
}

void packets_overflow(struct packets *packets)
{
    packets_disable(packets);
    if (!packets->time)
        return; /* a decoder skips all before the first synchronisation point */
    packets_put(packets, &(struct pt_packet){.type = ppt_ovf});
    packets->last_ip = 0;
    packets->returns.depth = 0;
    packets->sync_due = 0;
}

static void packets_outcome(struct packets *packets, bool taken)
{
    packets->outcomes = packets->outcomes << 1 | taken;
    packets->silent_loop = 0;
    if (++packets->outcome_count == PACKETS_LONG_TNT)
        packets_put_outcomes(packets);
}

static void packets_indirect(struct packets *packets, uint64_t target)
{
    if (target)
        packets_put_ip(packets, ppt_tip, target);
    else
        packets_leave(packets);
}

static void packets_return(struct packets *packets, uint64_t target)
{
    if (sky_pt_return(&packets->returns) == target && target) {
        packets_outcome(packets, true);
        return;
    }
    /* perf pops its stack here and libipt does not, so neither's older entries can be used. */
    packets->returns.depth = 0;
    packets_indirect(packets, target);
}

void packets_run(struct packets *packets, enum sky_transfer transfer, uint64_t end, uint64_t next,
                 bool taken)
{
    packets->ip = next;
    switch (transfer) {
    case SKY_TRANSFER_NONE:
        packets->ip = end;
        return;
    case SKY_TRANSFER_CALL:
        sky_pt_call(&packets->returns, transfer, next, end);
        return;
    case SKY_TRANSFER_JUMP:
        if (next < end) {
            packets->lost_loop |= packets->silent_loop == end;
            packets->silent_loop = end;
        }
        return;
    case SKY_TRANSFER_CONDITIONAL:
        packets_outcome(packets, taken);
        break;
    case SKY_TRANSFER_INDIRECT_CALL:
        sky_pt_call(&packets->returns, transfer, next, end);
        packets_indirect(packets, next);
        break;
    case SKY_TRANSFER_INDIRECT_JUMP:
        packets_indirect(packets, next);
        break;
    case SKY_TRANSFER_RETURN:
        packets_return(packets, next);
        break;
    case SKY_TRANSFER_TRAP:
        packets_leave(packets);
        return;
    }
    /* Only just after a packet is it certain which visit to `ip` is meant. */
    if (SKY_UNLIKELY(packets->size >= packets->sync_due) && packets->enabled)
        packets_put_sync(packets);
}
