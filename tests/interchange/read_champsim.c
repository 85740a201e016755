/*
 * Prints the ChampSim trace on standard input, a line for each record: its address, what kind of
 * branch ChampSim takes it for, whether it was taken, the registers written and read, and then the
 * stores and loads.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    SP = 6,
    FLAGS = 25,
    IP = 26
};

struct record {
    uint64_t ip;
    uint8_t is_branch, taken, written[2], read[4];
    uint64_t stores[2], loads[4];
};

/* ChampSim goes by the registers alone. */
static const char *branch_kind(const struct record *record)
{
    bool writes_sp = memchr(record->written, SP, 2), reads_sp = memchr(record->read, SP, 4);
    bool reads_ip = memchr(record->read, IP, 4), reads_flags = memchr(record->read, FLAGS, 4);
    bool reads_other = false;
    for (const uint8_t *number = record->read; number < record->read + 4; number++)
        reads_other |= *number && *number != SP && *number != FLAGS && *number != IP;
    if (!memchr(record->written, IP, 2))
        return "none";
    if (!reads_sp && !reads_flags && !(reads_other && reads_ip))
        return reads_other ? "indirect" : "jump";
    if (!reads_sp && reads_ip && !writes_sp)
        return "conditional";
    if (reads_sp && writes_sp && !reads_ip)
        return "return";
    if (reads_sp && writes_sp && !reads_flags)
        return reads_other ? "indirect-call" : "call";
    return "other";
}

int main(void)
{
    struct record record;
    size_t size;
    while ((size = fread(&record, 1, sizeof record, stdin)) == sizeof record) {
        printf("%lx %s %d%d w=%d,%d r=%d,%d,%d,%d", record.ip, branch_kind(&record),
               record.is_branch, record.taken, record.written[0], record.written[1], record.read[0],
               record.read[1], record.read[2], record.read[3]);
        for (int i = 0; i < 2 && record.stores[i]; i++)
            printf(" store=%lx", record.stores[i]);
        for (int i = 0; i < 4 && record.loads[i]; i++)
            printf(" load=%lx", record.loads[i]);
        putchar('\n');
    }
    return size != 0;
}
