#include "base/clock.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

static uint64_t namespace_offset_ns; /* wraps round when it is negative */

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

static void read_namespace_offset(void)
{
    static const char key[] = "monotonic";
    char offsets[256];

    if (file_read_text("/proc/self/timens_offsets", offsets, sizeof offsets) <= 0)
        return;
    char *at = strstr(offsets, key);
    if (!at)
        return;
    const uint64_t seconds = (uint64_t)strtoll(at + strlen(key), &at, 10);
    namespace_offset_ns = seconds * NS_PER_S + strtoull(at, NULL, 10);
}

uint64_t clock_from_kernel_ns(uint64_t kernel_ns)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_namespace_offset);
    return kernel_ns + namespace_offset_ns;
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
