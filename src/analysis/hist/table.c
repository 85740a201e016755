/* A histogram as a table for people. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/describe.h"
#include "analysis/hist/hist.h"
#include "base/text.h"

enum {
    WIDEST_PADDING = 48
};

struct layout {
    int count, address;
    size_t module, name;
};

static struct layout table_measure(const struct sky_hist *hist, const char *unit)
{
    struct layout widths = {.count = (int)strlen(unit), .address = 7, .module = 6};
    SKY_VEC_EACH(row, &hist->rows) {
        int count = (int)strlen(sky_grouped(row->amount.count).text);
        int address = snprintf(NULL, 0, "%" PRIx64, row->address);
        size_t module = SKY_MIN(strlen(row->module), WIDEST_PADDING);
        size_t name = SKY_MIN(strlen(row->name), WIDEST_PADDING);
        widths.count = SKY_MAX(widths.count, count);
        widths.address = SKY_MAX(widths.address, address);
        widths.module = SKY_MAX(widths.module, module);
        widths.name = SKY_MAX(widths.name, name);
    }
    return widths;
}

static void table_row(const struct sky_hist *hist, const struct sky_row *row,
                      const struct layout *widths, struct sky_out *out)
{
    sky_out_printf(out, "%*s %6.2f%%  ", widths->count, sky_grouped(row->amount.count).text,
                   100 * sky_amount_share(&row->amount, &hist->total));
    if (hist->sampled) {
        struct sky_confidence bounds = sky_amount_confidence(&row->amount, &hist->total);
        sky_out_printf(out, "%5.1f -%5.1f%%  ", 100 * bounds.low, 100 * bounds.high);
    }
    if (hist->by >= SKY_HIST_INSN)
        sky_out_printf(out, "%*" PRIx64 "  ", widths->address, row->address);
    if (hist->by != SKY_HIST_MODULE) {
        sky_out_safe_padded(out, row->module, widths->module);
        sky_out_text(out, "  ");
    }
    sky_out_safe_padded(out, row->name, *row->text ? widths->name : 0);
    if (*row->text) {
        sky_out_text(out, "  ");
        sky_out_source(out, row->text, strlen(row->text));
    }
    if (row->conditional)
        sky_out_taken_rate(out, row->taken, row->amount.count);
    sky_out_char(out, '\n');
}

void sky_hist_write_table(const struct sky_hist *hist, struct sky_out *out)
{
    static const char *const titles[] = {"function", "module", "line", "instruction",
                                         "starts with"};
    const char *unit = hist->sampled ? "samples" : "instructions";
    struct layout widths = table_measure(hist, unit);
    struct sky_label total = sky_grouped(hist->total.count);
    widths.count = SKY_MAX(widths.count, (int)strlen(total.text));

    sky_out_printf(out, "%*s   share  %s", widths.count, unit,
                   hist->sampled ? " 95% interval  " : "");
    if (hist->by >= SKY_HIST_INSN)
        sky_out_printf(out, "%*s  ", widths.address, "address");
    if (hist->by != SKY_HIST_MODULE)
        sky_out_printf(out, "%-*s  ", (int)widths.module, "module");
    sky_out_printf(out, "%s\n", titles[hist->by]);

    struct sky_amount rest = hist->total;
    SKY_VEC_EACH(row, &hist->rows) {
        table_row(hist, row, &widths, out);
        rest.count -= row->amount.count;
        rest.weight -= row->amount.weight;
    }
    if (hist->omitted)
        sky_out_printf(out, "%*s %6.2f%%  in %s more (--top 0 shows all)\n", widths.count,
                       sky_grouped(rest.count).text, 100 * sky_amount_share(&rest, &hist->total),
                       sky_grouped(hist->omitted).text);
    sky_out_printf(out, "%*s          total%s\n", widths.count, total.text,
                   hist->incomplete ? ", of an incomplete trace" : "");
}
