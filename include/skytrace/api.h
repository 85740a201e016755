/* What every libskytrace header shares. */
#ifndef SKYTRACE_API_H
#define SKYTRACE_API_H

#ifdef __cplusplus
#define SKY_API extern "C" __attribute__((visibility("default")))
#else
#define SKY_API __attribute__((visibility("default")))
#endif

/* For functions that must become part of their caller at every optimisation level. */
#define SKY_INLINE static __inline__ __attribute__((always_inline))

#endif
