#include "fuzz.h"

#include "analysis/hist/change.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sky_hist hist, sum = {0};
    struct sky_out out = {0};
    if (sky_hist_parse("input", data, size, &hist) == 0 && sky_hist_add(&sum, &hist) == 0 &&
        sky_hist_add(&sum, &hist) == 0) {
        sky_hist_settle(&sum);
        sky_check_baseline(&hist, &sum, 0, &out);
        sky_hist_write_json_members(&sum, &out);
        sky_hist_keep_top(&sum, 2);
        sky_hist_write_table(&sum, &out);
    }
    sky_out_discard(&out);
    sky_hist_free(&hist);
    sky_hist_free(&sum);
    return 0;
}
