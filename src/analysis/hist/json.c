/* A histogram as JSON, with all that is needed to read it back exactly. */
#include <inttypes.h>
#include <jansson.h>

#include "analysis/hist/hist.h"
#include "base/parse.h"
#include "base/text.h"

static const char *const kinds[] = {"function", "module", "line", "insn", "bucket"};

static void json_write_text(struct sky_out *out, const char *key, const char *text)
{
    sky_out_printf(out, ", \"%s\": ", key);
    sky_out_json(out, text);
}

static void json_write_address(struct sky_out *out, const char *key, uint64_t address)
{
    sky_out_printf(out, ", \"%s\": \"0x%" PRIx64 "\"", key, address);
}

static void json_write_row(const struct sky_hist *hist, const struct sky_row *row,
                           struct sky_out *out)
{
    sky_out_text(out, "  {\"name\": ");
    sky_out_json(out, row->name);
    sky_out_text(out, ", \"count\": ");
    sky_out_decimal(out, row->amount.count);
    json_write_text(out, "module", row->module);
    if (hist->by >= SKY_HIST_INSN)
        json_write_address(out, "address", row->address);
    if (row->link_address)
        json_write_address(out, hist->by == SKY_HIST_BUCKET ? "lowest" : "link_address",
                           row->link_address);
    if (*row->bytes)
        json_write_text(out, "bytes", row->bytes);
    if (*row->text)
        json_write_text(out, "text", row->text);
    if (row->conditional)
        sky_out_printf(out, ", \"taken\": %" PRIu64, row->taken);
    if (hist->sampled) {
        struct sky_confidence bounds = sky_amount_confidence(&row->amount, &hist->total);
        sky_out_printf(out,
                       ", \"weight\": %" PRIu64 ", \"share\": %.6f, \"low\": %.6f, \"high\": %.6f",
                       row->amount.weight, sky_amount_share(&row->amount, &hist->total), bounds.low,
                       bounds.high);
    }
    sky_out_char(out, '}');
}

void sky_hist_write_json_members(const struct sky_hist *hist, struct sky_out *out)
{
    sky_out_printf(out,
                   "\"total\": %" PRIu64 ", \"unit\": \"%s\", \"by\": \"%s\", \"complete\": %s",
                   hist->total.count, hist->sampled ? "samples" : "instructions", kinds[hist->by],
                   hist->incomplete ? "false" : "true");
    if (hist->by >= SKY_HIST_INSN)
        sky_out_printf(out, ", \"shift\": %u", hist->shift);
    if (hist->sampled)
        sky_out_printf(out,
                       ", \"weight\": %" PRIu64 ", \"weight_squares\": [\"0x%" PRIx64
                       "\", \"0x%" PRIx64 "\"]",
                       hist->total.weight, (uint64_t)(hist->total.weight_squares >> 64),
                       (uint64_t)hist->total.weight_squares);
    sky_out_text(out, ", \"rows\": [");
    SKY_VEC_EACH(row, &hist->rows) {
        sky_out_text(out, row == hist->rows.items ? "\n" : ",\n");
        json_write_row(hist, row, out);
    }
    sky_out_text(out, "\n]");
}

static int json_read_row(struct sky_hist *hist, json_t *object)
{
    struct sky_row row = {.module = "", .text = "", .bytes = ""};
    const char *address = "0", *link_address = "0";
    json_int_t count, weight = -1, taken = -1;
    json_error_t error;
    if (json_unpack_ex(object, &error, 0, "{s:s, s:I, s?s, s?s, s?s, s?s, s?s, s?I, s?I}", "name",
                       &row.name, "count", &count, "module", &row.module, "text", &row.text,
                       "bytes", &row.bytes, "address", &address,
                       hist->by == SKY_HIST_BUCKET ? "lowest" : "link_address", &link_address,
                       "taken", &taken, "weight", &weight) < 0)
        return sky_fail(SKY_ERR_FORMAT, "row %zu: %s", hist->rows.count + 1, error.text);
    if (count < 0)
        return sky_fail(SKY_ERR_FORMAT, "row %zu has a negative count", hist->rows.count + 1);
    SKY_TRY(sky_parse_hex(address, &row.address));
    SKY_TRY(sky_parse_hex(link_address, &row.link_address));
    row.amount = (struct sky_amount){.count = count, .weight = weight < 0 ? count : weight};
    row.conditional = taken >= 0;
    row.taken = SKY_MAX(taken, 0);
    return sky_hist_add_row(hist, row);
}

static int json_read_hist(struct sky_hist *hist, json_t *object)
{
    const char *unit = "", *by = kinds[0], *high = "0", *low = "0";
    json_int_t total = -1, weight = -1;
    int shift = 0, complete = true;
    json_t *rows = NULL;
    json_error_t error;
    if (json_unpack_ex(object, &error, 0, "{s?I, s?I, s?s, s?s, s?b, s?i, s?I, s?[ss], s?o}",
                       "instructions", &total, "total", &total, "unit", &unit, "by", &by,
                       "complete", &complete, "shift", &shift, "weight", &weight, "weight_squares",
                       &high, &low, "rows", &rows) < 0)
        return sky_fail(SKY_ERR_FORMAT, "%s", error.text);
    while (hist->by < SKY_HIST_BUCKET && strcmp(kinds[hist->by], by) != 0)
        hist->by++;
    if (total < 0 || strcmp(kinds[hist->by], by) != 0)
        return sky_fail(SKY_ERR_FORMAT, "it has no %s", total < 0 ? "total" : "known kind of row");
    uint64_t squares[2];
    SKY_TRY(sky_parse_hex(high, &squares[0]));
    SKY_TRY(sky_parse_hex(low, &squares[1]));
    hist->total = (struct sky_amount){total, weight < 0 ? total : weight,
                                      (unsigned __int128)squares[0] << 64 | squares[1]};
    hist->sampled = strcmp(unit, "samples") == 0;
    hist->incomplete = !complete;
    hist->shift = (unsigned)shift;
    for (size_t i = 0; i < json_array_size(rows); i++)
        SKY_TRY(json_read_row(hist, json_array_get(rows, i)));
    return 0;
}

int sky_hist_parse(const char *path, const void *json, size_t size, struct sky_hist *hist)
{
    *hist = (struct sky_hist){0};
    size_t mark = size >= 3 && memcmp(json, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *object = json_loadb((const char *)json + mark, size - mark, 0, &error);
    int result = object ? json_read_hist(hist, object)
                        : sky_fail(SKY_ERR_FORMAT, "line %d: %s", error.line, error.text);
    json_decref(object);
    if (result < 0 && result != SKY_ERR_NOMEM)
        return sky_fail(SKY_ERR_FORMAT, "%s is neither a trace nor a histogram in JSON: %s", path,
                        sky_error_message());
    return result;
}
