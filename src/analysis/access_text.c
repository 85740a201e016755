#include "analysis/access_text.h"

int sky_out_accesses(struct sky_out *out, struct sky_accesses *reader, uint32_t thread,
                     uint64_t position)
{
    static const char *const verbs[] = {[SKY_ACCESS_READ] = "read ",
                                        [SKY_ACCESS_WRITE] = "write ",
                                        [SKY_ACCESS_READ | SKY_ACCESS_WRITE] = "modify "};
    const struct sky_access *accesses;
    int count = sky_accesses_at(reader, thread, position, &accesses);
    for (int i = 0; i < count; i++) {
        const struct sky_access *access = &accesses[i];
        sky_out_text(out, i ? ", " : "  ; ");
        sky_out_text(out, verbs[access->direction]);
        if (access->count != 1) {
            sky_out_decimal(out, access->count);
            sky_out_char(out, 'x');
        }
        sky_out_decimal(out, access->size);
        sky_out_text(out, access->descending && access->count != 1 ? " down-from 0x" : " at 0x");
        sky_out_hex(out, access->address);
    }
    return SKY_MIN(count, 0);
}
