/* Runs a command with the wall clock in 2042, past the end of 32-bit time. For a board only. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

int main(int argc, char **argv, char **environment)
{
    const struct timespec later = { .tv_sec = (time_t)2300000000 };
    struct timespec now;
    pid_t child;
    int status = -1;

    if (argc < 2 || clock_gettime(CLOCK_REALTIME, &now) < 0 ||
        clock_settime(CLOCK_REALTIME, &later) < 0)
        return EXIT_FAILURE;

    if (posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environment) == 0)
        waitpid(child, &status, 0);
    return clock_settime(CLOCK_REALTIME, &now) < 0 || status != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
