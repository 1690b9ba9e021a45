/* For each line of input, sorts the same numbers and prints the CPU time that it took, in ns. That
 * time includes the interrupts that sample it. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    NUMBERS = 150000
};

static int compare(const void *a, const void *b)
{
    const unsigned first = *(const unsigned *)a;
    const unsigned second = *(const unsigned *)b;

    return (first > second) - (first < second);
}

static long long cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void)
{
    static unsigned numbers[NUMBERS];

    while (getchar() != EOF) {
        unsigned state = 1;
        for (int i = 0; i < NUMBERS; i++) {
            state = state * 1664525 + 1013904223;
            numbers[i] = state;
        }
        const long long start_ns = cpu_ns();
        qsort(numbers, NUMBERS, sizeof numbers[0], compare);
        printf("%lld\n", cpu_ns() - start_ns);
        fflush(stdout);
    }
    return 0;
}
