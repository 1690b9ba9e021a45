/* Uses the heap in ways whose totals are known. The first argument names one of `modes`. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

struct link {
    struct link *next;
};

static char **arguments;
static void *volatile held[16];
static _Thread_local void *volatile held_by_thread;
static pthread_barrier_t barrier;

static void fail(const char *what)
{
    fprintf(stderr, "heaps: %s does not hold\n", what);
    _exit(99);
}

/* Keeps the compiler from dropping an allocation, or from making it a tail call. */
static inline __attribute__((always_inline)) void *used(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

/* A function that is the allocator's direct caller. */
#define ALLOCATOR(name, call)                                                                      \
    APART static void *name(void)                                                                  \
    {                                                                                              \
        return used(call);                                                                         \
    }

static void run_threads(void *(*run)(void *), size_t count)
{
    pthread_t threads[8];

    for (size_t i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, run, NULL) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void wait_for_child(void)
{
    int status = 0;

    CHECK(wait(&status) > 0 && status == 0);
}

/* Totals */

ALLOCATOR(by_malloc, malloc(100))
ALLOCATOR(by_calloc, calloc(3, 50))
ALLOCATOR(by_memalign, memalign(256, 300))
ALLOCATOR(by_aligned_alloc, aligned_alloc(64, 128))
ALLOCATOR(by_valloc, valloc(5000))
ALLOCATOR(by_failure, malloc((size_t)used((void *)(SIZE_MAX / 2))))

APART static void *by_posix_memalign(void)
{
    void *block = NULL;

    CHECK(posix_memalign(&block, 4096, 70) == 0 && (uintptr_t)block % 4096 == 0);
    return block;
}

APART static void by_realloc(void)
{
    char *block = used(realloc(used(NULL), 1000));

    block[999] = 'x';
    block = used(realloc(block, 300000));
    CHECK(!used(realloc(used(block), (size_t)used((void *)(SIZE_MAX / 2)))));
    CHECK(block[999] == 'x');
    free(used(realloc(block, 10)));
}

APART static void two_sites(void)
{
    void *first = used(malloc(700));

    free(used(malloc(40)));
    free(first);
    free(used(malloc(600)));
}

APART static void totals(void)
{
    errno = EDOM;
    for (int i = 0; i < 1000; i++)
        free(by_malloc());
    CHECK(errno == EDOM);
    for (int i = 0; i < 10; i++)
        held[i] = by_calloc();
    for (int i = 0; i < 4; i++)
        free(held[i]);
    free(by_memalign());
    free(by_aligned_alloc());
    free(by_posix_memalign());
#ifdef __GLIBC__
    free(by_valloc());
#endif
    CHECK(!by_failure() && errno == ENOMEM);
    by_realloc();
    two_sites();
}

/* Leaks */

ALLOCATOR(lost, malloc(48))
ALLOCATOR(lost_large, malloc(140000))
ALLOCATOR(lost_head, calloc(1, 32))
ALLOCATOR(lost_tail, calloc(1, 80))
ALLOCATOR(lost_ring, calloc(1, 16))
ALLOCATOR(lost_with_its_holder, malloc(200))
ALLOCATOR(lost_by_thread, malloc(96))
ALLOCATOR(kept, calloc(1, 64))

APART static void lose_blocks(void)
{
    struct link *head = lost_head();
    struct link *ring = lost_ring();

    head->next = lost_tail();
    head->next->next = lost_tail();
    ring->next = lost_ring();
    ring->next->next = ring;
    lost_large();
    for (int i = 0; i < 5; i++)
        lost();

    /* Its only pointer stays in freed memory, which is then given out again. */
    void *volatile *holder = used(malloc(900));
    holder[20] = lost_with_its_holder();
    free((void *)(uintptr_t)holder);
    held[3] = used(malloc(900));
}

APART static void keep_blocks(void)
{
    struct link *chain = kept();
    void **mapped = mmap(NULL, 1 << 24, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    chain->next = kept();
    held[0] = chain;
    held[1] = (char *)kept() + 24;
    held_by_thread = kept();
    mapped[100000] = kept();
}

static void *lose_in_thread(void *unused)
{
    void *volatile local = lost_by_thread();
    void *volatile *holder = used(malloc(900));

    holder[20] = local;
    free((void *)(uintptr_t)holder);
    return unused;
}

/* The block is known only to this thread's registers or stack, in a call that a stop cuts short. */
static void *keep_in_thread(void *unused)
{
    void *block = kept();
    struct epoll_event event;
    const int fd = epoll_create1(0);

    pthread_barrier_wait(&barrier);
    epoll_wait(fd, &event, 1, -1);
    used(block);
    fail("an unbroken wait");
    return unused;
}

APART static void leaks(void)
{
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, keep_in_thread, NULL);
    pthread_barrier_wait(&barrier);
    run_threads(lose_in_thread, 1);
    keep_blocks();
    lose_blocks();
}

APART static void leak_and_exit(void)
{
    void *block = kept();

    lost();
    if (used(block))
        exit(0);
}

APART static void lose_one(void)
{
    used(lost());
}

/* So many that the library's table of them is large. */
APART static void lose_many(void)
{
    for (int i = 0; i < atoi(arguments[2]); i++)
        lost();
}

/* The gaps in later frames would show the pointers that earlier ones left, and so hide leaks. */
APART static void scrub_stack(void)
{
    char room[8192];

    explicit_bzero(room, sizeof room);
}

/* A daemon: it closes every descriptor, and goes on until the file "stop" appears. */
APART static void run_on(void)
{
    int ready[2];
    char byte = 0;

    CHECK(pipe(ready) == 0);
    if (fork() != 0) {
        close(ready[1]);
        CHECK(read(ready[0], &byte, 1) == 1);
        return;
    }
    setsid();
    for (int fd = 0; fd < 1024; fd++) {
        if (fd != ready[1])
            close(fd);
    }
    leaks();
    scrub_stack();
    CHECK(open("/dev/null", O_RDONLY) <= 1 && write(ready[1], &byte, 1) == 1);
    for (int i = 0; i < 12000 && access("stop", F_OK) != 0; i++)
        usleep(10000);
    free(by_memalign());
    close(creat("stopped", 0644));
}

/* Threads and processes */

ALLOCATOR(in_thread, malloc(24))
ALLOCATOR(in_parent, malloc(500))
ALLOCATOR(in_child, malloc(60))

static void *churn(void *unused)
{
    for (int i = 0; i < 5000; i++)
        free(__atomic_exchange_n(&held[i % 16], in_thread(), __ATOMIC_ACQ_REL));
    return unused;
}

static void *visit(void *unused)
{
    free(by_malloc());
    return unused;
}

APART static void threads(void)
{
    run_threads(churn, 4);
    for (int i = 0; i < 16; i++)
        free(held[i]);
    for (int i = 0; i < 20; i++)
        run_threads(visit, 5);
}

static void *churn_until_told(void *unused)
{
    for (unsigned i = 1; !held[2]; i++) {
        free(in_thread());
        if (i % 1000 == 0)
            usleep(100);
    }
    return unused;
}

APART static void be_child(void)
{
    free(held[0]);
    for (int i = 0; i < 7; i++)
        free(in_child());
    lost();
    _exit(0);
}

APART static void forks(void)
{
    pthread_t thread;

    held[0] = in_parent();
    held[1] = in_parent();
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
        be_child();
    wait_for_child();
    pthread_create(&thread, NULL, churn_until_told, NULL);
    for (int i = 0; i < 9; i++) {
        if (fork() == 0)
            be_child();
        wait_for_child();
    }
    held[2] = &thread;
    pthread_join(thread, NULL);
    free(in_parent());
    execl("/proc/self/exe", arguments[0], "totals", NULL);
}

/* The moving block is all that holds another. */
static void *keep_moving(void *unused)
{
    void **holder = used(calloc(1, sizeof *holder));

    *holder = kept();
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; holder; i++)
        holder = used(realloc(holder, 100 + i % 2 * 50000));
    return unused;
}

APART static void exit_while_moving(void)
{
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, keep_moving, NULL);
    pthread_barrier_wait(&barrier);
    usleep(50000);
}

/* Misfortunes */

APART static void without_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    for (int i = 0; i < 10; i++)
        free(by_malloc());
    close(15);
    free(by_calloc());
}

APART static void crash(void)
{
    for (int i = 0; i < 3; i++)
        held[i] = by_malloc();
    raise(SIGKILL);
}

APART static void release(void *block)
{
    free(block);
    used(NULL);
}

APART static void double_free(void)
{
    void *block = by_malloc();

    release(block);
    release(block);
    used(NULL);
}

APART static void invalid_free(void)
{
    release((char *)by_calloc() + 16);
    used(NULL);
}

static void allocate_in_handler(int signal)
{
    free(by_malloc()); // NOLINT(bugprone-signal-handler,cert-sig30-c): it interrupts only raise
    used(&signal);
}

APART static void handler(void)
{
    static char room[1 << 16];
    const struct sigaction action = { .sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK };

    sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof room }, NULL);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    used(NULL);
}

/* Loads and unloads each library in turn, so that they come to lie at one address. */
APART static void plugins(void)
{
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        CHECK(library);
        void (*const *entry)(void) = dlsym(library, "plugin_entry");
        (*entry)();
        dlclose(library);
    }
}

/* A stray pointer runs over the memory that it shares with the recorder. */
APART static void scribble(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];

    held[0] = by_malloc();
    srand((unsigned)atoi(arguments[2]));
    while (fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        uint32_t *start = (uint32_t *)strtoul(line, &rest, 16);
        const uint32_t *end = (uint32_t *)strtoul(rest + 1, NULL, 16);
        if (!strstr(line, "memfd:piprof"))
            continue;
        /* Small numbers often pass for entries, and the first words say how many there are. */
        for (uint32_t *word = start; word < end; word++)
            *word = rand() % 16 == 0 ? (uint32_t)rand() * 2 : (uint32_t)(rand() % 8);
        memset(start, 0xff, 4 * sizeof *start);
    }
    usleep(50000);
    raise(SIGKILL);
}

APART static void *branch(unsigned path, int depth)
{
    if (depth == 0)
        return by_malloc();
    if (path & 1)
        return used(branch(path >> 1, depth - 1));
    return used(used(branch(path >> 1, depth - 1)));
}

/* As many distinct stacks as allocations, and one very deep. */
APART static void many_stacks(void)
{
    for (unsigned path = 0; path < 4096; path++)
        free(branch(path, 12));
    free(branch(0, 2000));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        { "totals", totals },
        { "moving", exit_while_moving },
        { "no-descriptors", without_descriptors },
        { "lose-one", lose_one },
        { "lose-many", lose_many },
        { "leaks", leaks },
        { "exit", leak_and_exit },
        { "daemon", run_on },
        { "threads", threads },
        { "forks", forks },
        { "crash", crash },
        { "double-free", double_free },
        { "invalid-free", invalid_free },
        { "handler", handler },
        { "plugins", plugins },
        { "scribble", scribble },
        { "many-stacks", many_stacks },
    };

    arguments = words;
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(words[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    (void)by_valloc;
    return 2;
}
