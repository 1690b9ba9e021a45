/* Clocks and time units. All times are nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define TIME_NEVER UINT64_MAX

/* 0 when the clock cannot be read, as with the CPU clock of a process that has gone. */
uint64_t clock_read_ns(clockid_t clock);
/* CLOCK_MONOTONIC, which all traces share. */
uint64_t clock_now_ns(void);
/* Turns the kernel's own monotonic time, which stamps perf and input events, into ours. They differ
 * in a time namespace. */
uint64_t clock_from_kernel_ns(uint64_t kernel_ns);
/* A timeout for poll(2) that ends at the monotonic time `due_ns`; -1 for TIME_NEVER. */
int clock_timeout_ms(uint64_t due_ns);
struct timespec clock_timespec(uint64_t time_ns);

#endif
