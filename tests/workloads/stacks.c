/* Spends CPU time under known call stacks: stacks MODE MILLISECONDS. On 32-bit ARM, the functions
 * alternate between ARM and Thumb. Each adds to the result of its call, so none is a tail call. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif
#ifdef __arm__
#define OTHER_FUNCTION FUNCTION __attribute__((target("arm")))
#else
#define OTHER_FUNCTION FUNCTION
#endif

enum {
    LONG_SPIN = 1000000,
    DEPTH = 200,
    ROUNDS = 20000,
};

static volatile unsigned sink;
static volatile size_t scratch_bytes = 100;
static long budget_ms;

static inline __attribute__((always_inline)) int has_time(void)
{
    return clock() / (CLOCKS_PER_SEC / 1000) < budget_ms;
}

/* Has no frame. */
FUNCTION static unsigned leaf(unsigned turns)
{
    while (turns-- > 0)
        sink += turns;
    return sink;
}

/* Has a frame of unknown size. */
OTHER_FUNCTION static unsigned fourth(unsigned turns)
{
    volatile char *scratch = alloca(scratch_bytes);

    scratch[0] = 1;
    return leaf(turns) + (unsigned)scratch[0];
}

/* Keeps its arguments above its return address, and calls through a pointer. */
FUNCTION static unsigned third(int count, ...)
{
    unsigned (*volatile next)(unsigned) = fourth;
    va_list arguments;

    va_start(arguments, count);
    const unsigned turns = va_arg(arguments, unsigned);
    va_end(arguments);
    return next(turns) + (unsigned)count;
}

/* Has a large frame that is aligned afresh, and keeps a floating-point register. */
OTHER_FUNCTION static unsigned second(unsigned turns)
{
    _Alignas(64) volatile char page[5000];
    const double kept = turns * 0.5;

    /* The kernel copies a stack only up to the first page that was never touched. */
    page[0] = 1;
    page[sizeof(page) / 2] = 1;
    return (unsigned)(third(1, turns) * 0.25 + kept) + (unsigned)page[0];
}

FUNCTION static unsigned first(unsigned turns)
{
    return second(turns) + 1;
}

FUNCTION static void run_chain(void)
{
    while (has_time())
        sink += first(LONG_SPIN);
}

/* Most of the time goes to prologues and epilogues. */
FUNCTION static void run_churn(void)
{
    while (has_time()) {
        for (int i = 0; i < ROUNDS; i++)
            sink += first(0);
    }
}

FUNCTION static int compare(const void *a, const void *b)
{
    const int order = strcmp(a, b);

    return order + (int)(leaf(0) & 0);
}

/* Goes through stubs into the C library and back. */
FUNCTION static void run_library(void)
{
    static char words[4096][8];

    while (has_time()) {
        for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
            words[i][0] = (char)(i * 37 % 127);
        qsort(words, sizeof(words) / sizeof(words[0]), sizeof(words[0]), compare);
    }
}

FUNCTION static void run_clock(void)
{
    struct timespec now;

    while (has_time()) {
        for (int i = 0; i < ROUNDS; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is what is tested
FUNCTION static unsigned descend(unsigned depth)
{
    sink += depth > 1 ? descend(depth - 1) : leaf(LONG_SPIN);
    return sink;
}

FUNCTION static void run_deep(void)
{
    while (has_time())
        sink += descend(DEPTH);
}

FUNCTION static void *thread_main(void *unused)
{
    run_chain();
    return unused;
}

FUNCTION static void run_thread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, thread_main, NULL) == 0)
        pthread_join(thread, NULL);
}

FUNCTION static void handler(int number)
{
    sink += first(LONG_SPIN) + (unsigned)number;
}

FUNCTION static void detailed_handler(int number, siginfo_t *details, void *context)
{
    sink += first(LONG_SPIN) + (unsigned)number + (details == context);
}

/* 32-bit ARM has a kind of signal frame for each kind of handler. */
FUNCTION static void run_signal(void)
{
    const struct sigaction plain = { .sa_handler = handler };
    const struct sigaction detailed = { .sa_sigaction = detailed_handler, .sa_flags = SA_SIGINFO };

    sigaction(SIGUSR1, &plain, NULL);
    sigaction(SIGUSR2, &detailed, NULL);
    while (has_time())
        sink += (unsigned)(raise(SIGUSR1) + raise(SIGUSR2));
}

FUNCTION _Noreturn static void finish(void)
{
    run_chain();
    exit(0);
}

/* Ends with its call, so the return address lies in whatever comes next. */
FUNCTION static void run_endless(void)
{
    sink++;
    finish();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        { "chain", run_chain },   { "churn", run_churn },     { "library", run_library },
        { "clock", run_clock },   { "deep", run_deep },       { "thread", run_thread },
        { "signal", run_signal }, { "endless", run_endless },
    };

    if (argc != 3)
        return 2;
    for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (strcmp(argv[1], "all") == 0 || strcmp(argv[1], modes[i].name) == 0) {
            budget_ms = (long)(clock() / (CLOCKS_PER_SEC / 1000)) + strtol(argv[2], NULL, 10);
            modes[i].run();
        }
    }
    return 0;
}
