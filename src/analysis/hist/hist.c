#include "analysis/hist/hist.h"

/* Buckets are told apart by their address alone; other rows by all that names them. */
static int hist_compare_identity(const void *left, const void *right, void *by)
{
    const struct sky_row *a = left, *b = right;
    if (*(enum sky_hist_by *)by == SKY_HIST_BUCKET)
        return SKY_COMPARE(a->address, b->address);
    int order = SKY_COMPARE(a->link_address, b->link_address);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->module, b->module);
    return order ? order : strcmp(a->bytes, b->bytes);
}

static int hist_compare_heat(const void *left, const void *right, void *by)
{
    const struct sky_row *a = left, *b = right;
    int order = SKY_COMPARE(b->amount.weight, a->amount.weight);
    return order ? order : hist_compare_identity(a, b, by);
}

/* Which of two joined rows describes the result must not depend on the order that they came in. */
static bool hist_describes_better(const struct sky_row *a, const struct sky_row *b)
{
    int order = SKY_COMPARE(a->address, b->address);
    order = order ? order : SKY_COMPARE(a->link_address, b->link_address);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->module, b->module);
    return (order ? order : strcmp(b->text, a->text)) < 0;
}

void sky_hist_settle(struct sky_hist *hist)
{
    struct sky_row *rows = hist->rows.items;
    if (!hist->rows.count)
        return;
    qsort_r(rows, hist->rows.count, sizeof *rows, hist_compare_identity, &hist->by);
    size_t kept = 1;
    for (size_t i = 1; i < hist->rows.count; i++) {
        struct sky_row *last = &rows[kept - 1], other = rows[i];
        if (hist_compare_identity(last, &other, &hist->by) != 0) {
            rows[kept++] = other;
            continue;
        }
        if (hist_describes_better(&other, last)) {
            other = *last;
            *last = rows[i];
        }
        sky_amount_add(&last->amount, &other.amount);
        last->taken += other.taken;
    }
    hist->rows.count = kept;
    qsort_r(rows, kept, sizeof *rows, hist_compare_heat, &hist->by);
}

void sky_hist_keep_top(struct sky_hist *hist, size_t top)
{
    if (top && top < hist->rows.count) {
        hist->omitted += hist->rows.count - top;
        hist->rows.count = top;
    }
}

static int hist_copy_string(struct sky_hist *hist, const char **text)
{
    *text = **text ? sky_arena_copy(&hist->strings, *text, strlen(*text)) : "";
    return *text ? 0 : SKY_ERR_NOMEM;
}

int sky_hist_add_row(struct sky_hist *hist, struct sky_row row)
{
    SKY_TRY(hist_copy_string(hist, &row.name));
    SKY_TRY(hist_copy_string(hist, &row.module));
    SKY_TRY(hist_copy_string(hist, &row.text));
    SKY_TRY(hist_copy_string(hist, &row.bytes));
    return SKY_VEC_PUSH(&hist->rows, row);
}

int sky_hist_add(struct sky_hist *sum, const struct sky_hist *other)
{
    if (!sum->total.count) {
        sum->by = other->by;
        sum->shift = other->shift;
        sum->sampled = other->sampled;
    } else if (other->total.count && (sum->by != other->by || sum->sampled != other->sampled ||
                                      (sum->by == SKY_HIST_BUCKET && sum->shift != other->shift))) {
        return sky_fail(SKY_ERR_FORMAT, "it counts other things than the histograms before it");
    }
    uint64_t listed = 0;
    SKY_VEC_EACH(row, &other->rows) {
        SKY_TRY(sky_hist_add_row(sum, *row));
        listed += row->amount.count;
    }
    if (listed != other->total.count)
        return sky_fail(SKY_ERR_FORMAT,
                        "its rows do not add up to its total (was it cut by --top?)");
    sky_amount_add(&sum->total, &other->total);
    sum->incomplete |= other->incomplete;
    return 0;
}

void sky_hist_free(struct sky_hist *hist)
{
    SKY_VEC_FREE(&hist->rows);
    sky_arena_free(&hist->strings);
}
