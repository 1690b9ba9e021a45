/* Runs a command with the wall clock in 2042, past the end of 32-bit time. For a board only. */
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    const struct timespec later = { .tv_sec = (time_t)2300000000 };
    struct timespec now;

    if (argc != 2 || clock_gettime(CLOCK_REALTIME, &now) < 0 ||
        clock_settime(CLOCK_REALTIME, &later) < 0)
        return EXIT_FAILURE;

    const int status = system(argv[1]);
    return clock_settime(CLOCK_REALTIME, &now) < 0 || status != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
