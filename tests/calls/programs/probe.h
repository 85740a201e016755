/* Tests look for the chains that end in a probe, so a probe must stay a real call. */
#ifndef PROBE_H
#define PROBE_H

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")
#define PROBE(name)                                                                                \
    KEEP static void name(void)                                                                    \
    {                                                                                              \
        __asm__ volatile("");                                                                      \
    }

#endif
