/*
 * The AUXTRACE_INFO record, which says what kind of hardware trace a perf.data holds: a 32-bit
 * type, 32 unused bits, then the 64-bit words below.
 */
#pragma once

enum sky_auxtrace_type {
    SKY_AUXTRACE_INTEL_PT = 1,
    SKY_AUXTRACE_CORESIGHT = 3,
};

/* The words for Intel PT. Those named _BIT are masks for the event's `config`. */
enum sky_pt_info {
    SKY_PT_PMU_TYPE,
    SKY_PT_TIME_SHIFT,
    SKY_PT_TIME_MULT,
    SKY_PT_TIME_ZERO,
    SKY_PT_HAS_TIME_ZERO,
    SKY_PT_TSC_BIT,
    SKY_PT_NO_RETURN_COMPRESSION_BIT,
    SKY_PT_HAS_SWITCHES,
    SKY_PT_SNAPSHOT_MODE,
    SKY_PT_PER_CPU,
    SKY_PT_MTC_BIT,
    SKY_PT_MTC_PERIOD_BITS,
    SKY_PT_TSC_CTC_NUMERATOR,
    SKY_PT_TSC_CTC_DENOMINATOR,
    SKY_PT_CYC_BIT,
    SKY_PT_MAX_NON_TURBO_RATIO,
    SKY_PT_INFO_WORDS
};
