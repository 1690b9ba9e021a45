/* Defines functions that use a given amount of their thread's CPU time, however busy the machine.
 */
#ifndef TESTS_WORKLOADS_BURN_H
#define TESTS_WORKLOADS_BURN_H

#include <time.h>

enum {
    FEWEST_TURNS = 20000,
    MOST_TURNS = 50000000
};

static inline long thread_cpu_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

/* How many turns take half of the time that is left, when so many took `took_us`. A busy kernel
 * switches threads as they read their CPU clock, and samples would gather there if it were often.
 */
static inline long next_turns(long turns, long took_us, long left_us)
{
    const long long wanted = (long long)turns * left_us / 2 / (took_us + 1);

    return wanted < FEWEST_TURNS ? FEWEST_TURNS : wanted > MOST_TURNS ? MOST_TURNS : (long)wanted;
}

#define DEFINE_BURNER(name)                                                                        \
    __attribute__((noinline)) void name(long cpu_us)                                               \
    {                                                                                              \
        static volatile unsigned long kept; /* its own, so that no two are folded into one */      \
        long now_us = thread_cpu_us();                                                             \
        const long end_us = now_us + cpu_us;                                                       \
        for (long turns = FEWEST_TURNS; now_us < end_us;) {                                        \
            const long start_us = now_us;                                                          \
            unsigned long state = kept;                                                            \
            for (long i = 0; i < turns; i++)                                                       \
                state = state * 31 + (state >> 7) + 1;                                             \
            kept = state;                                                                          \
            now_us = thread_cpu_us();                                                              \
            turns = next_turns(turns, now_us - start_us, end_us - now_us);                         \
        }                                                                                          \
    }

#endif
