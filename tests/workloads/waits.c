/* Waits in two functions, three times as long in one as in the other, and computes in a third.
 * Prints the seconds that each of the two really spent off its CPU. */
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

enum {
    ROUNDS = 10,
    MS = 1000
};

DEFINE_BURNER(compute)

static double off_cpu_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 - (double)thread_cpu_us() / 1e6;
}

#define DEFINE_WAITER(name, duration_us)                                                           \
    __attribute__((noinline)) double name(void)                                                    \
    {                                                                                              \
        const double start_s = off_cpu_s();                                                        \
        usleep(duration_us);                                                                       \
        return off_cpu_s() - start_s;                                                              \
    }

DEFINE_WAITER(wait_long, 60 * MS)
DEFINE_WAITER(wait_short, 20 * MS)

int main(void)
{
    double long_s = 0;
    double short_s = 0;

    for (int i = 0; i < ROUNDS; i++) {
        long_s += wait_long();
        compute(20L * MS);
        short_s += wait_short();
    }
    printf("%f %f\n", long_s, short_s);
    return 0;
}
