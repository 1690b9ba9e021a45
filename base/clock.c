#include "base/clock.h"

#include <limits.h>

uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;

    if (clock_gettime(clock, &now) < 0)
        return 0;
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

int clock_timeout_ms(uint64_t due_ns)
{
    if (due_ns == TIME_NEVER)
        return -1;

    const uint64_t now_ns = clock_now_ns();
    if (due_ns <= now_ns)
        return 0;
    const uint64_t left_ms = (due_ns - now_ns - 1) / NS_PER_MS + 1;
    return left_ms > INT_MAX ? INT_MAX : (int)left_ms;
}

struct timespec clock_timespec(uint64_t time_ns)
{
    return (struct timespec){
        .tv_sec = (time_t)(time_ns / NS_PER_S),
        .tv_nsec = (long)(time_ns % NS_PER_S),
    };
}
