/* The floor for any recorder: samples a command every millisecond, and throws the samples away. */
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RING_PAGES = 32,
    PERIOD_NS = 1000000,
    CHECK_EVERY_MS = 1000,
};

int main(int argc, char **argv)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    };

    if (argc < 2)
        return 2;
    const pid_t child = fork();
    if (child == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }

    const int fd = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);
    struct perf_event_mmap_page *ring =
        mmap(NULL, (RING_PAGES + 1) * page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        perror("drain: cannot sample");
        return 1;
    }
    while (waitpid(child, NULL, WNOHANG) == 0) {
        struct pollfd filled = { .fd = fd, .events = POLLIN };
        poll(&filled, 1, CHECK_EVERY_MS);
        ring->data_tail = ring->data_head;
    }
    return 0;
}
