/* The agent's two encoders of data values, against a plain reading of format/data.h. */
#include <stdlib.h>
#include <string.h>

#include "agent/log/values.c" /* NOLINT(bugprone-suspicious-include): no library has the agent */
#include "unit.h"

static struct data_log logs[2];
static struct sky_data_model model;
static uint8_t expected[DATA_LOG_SIZE * SKY_DATA_VALUE_ROOM], actual[sizeof expected + PACK_SLACK];

/* Fills a log with all kinds of byte and all sizes of difference. Returns the expected size. */
static size_t fill(struct data_log *log, size_t end, uint64_t *seed)
{
    uint8_t *at = expected;
    memset(log->bytes, 0, sizeof log->bytes);
    for (size_t i = 1; i < end; i++) {
        uint8_t byte = log->bytes[i] = (uint8_t)(sky_random(seed) % (i % 3 ? 8 : 256));
        unsigned dropped = sky_random(seed) % 64;
        uint64_t difference = (uint64_t)((int64_t)sky_random(seed) >> dropped);
        log->values[i] = difference;
        if (byte < SKY_DATA_FORGET || byte >> SKY_DATA_TAG_BITS)
            continue;
        log->values[i] = model.last[sky_data_context(model.last_tag, byte)] += difference;
        model.last_tag = byte;
        at = sky_put_value(at, difference, byte == SKY_DATA_FORGET);
    }
    return (size_t)(at - expected);
}

static void check(void (*encode)(void *), struct data_log *log)
{
    uint64_t seed = 1;
    memset(&model, 0, sizeof model);
    for (size_t round = 0; round < 300; round++) {
        size_t end = round < 140 ? round + 1 : DATA_LOG_SIZE - sky_random(&seed) % (round - 139);
        size_t size = fill(log, end, &seed);
        struct values_job job = {log, end, actual};
        encode(&job);
        assert_int_equal(job.at - actual, size);
        assert_memory_equal(actual, expected, size);
        for (size_t i = 0; i < end; i++)
            assert_int_equal(log->tagged[i / 64] >> i % 64 & 1, (int8_t)log->bytes[i] > 1);
    }
}

static void plain_encoder(void **state)
{
    (void)state;
    check(values_encode_plain, &logs[0]);
}

static void avx512_encoder(void **state)
{
    (void)state;
    if (!__builtin_cpu_supports("avx512vbmi2"))
        skip();
    check(values_encode_avx512, &logs[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_encoder),
        cmocka_unit_test(avx512_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
