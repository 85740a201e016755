#include "fuzz.h"

#include "sources/addrs/list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sky_list list;
    struct sky_list_entry entry;
    int status = sky_list_open(&list, fuzz_file(data, size), NULL, 0x401000, 0x402000);
    while (status >= 0 && sky_list_next(&list, &entry) > 0)
        continue;
    sky_list_close(&list);
    return 0;
}
