/* A perf.data with Intel PT or CoreSight. No mapped file is read: code comes from text pokes. */
#include "fuzz.h"
#include "sources/hardware/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sky_perf_file file;
    if (sky_perf_file_parse(&file, data, size) < 0)
        return 0;
    if (file.has_auxtrace)
        sky_import_auxtrace(&file, &(struct sky_hardware_options){.root = "/nonexistent"},
                            "/dev/null");
    sky_perf_file_close(&file);
    return 0;
}
