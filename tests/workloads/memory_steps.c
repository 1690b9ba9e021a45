/* Changes its memory on command: each line of its input is a verb and a number of megabytes, and
 * is answered with "done". */
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch(volatile char *bytes, size_t size)
{
    for (size_t left = size; left > 0; left -= 1024)
        bytes[left - 1] = 1;
}

__attribute__((noinline)) static void grow_stack(size_t size)
{
    touch(alloca(size), size);
}

static void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void start_thread(void *(*work)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_create(&thread, &attributes, work, NULL);
}

static void *obey(void *unused)
{
    static char *volatile block;
    char line[64];

    while (puts("done") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        const size_t size = strtoul(line + strcspn(line, " "), NULL, 10) << 20;
        if (strstr(line, "malloc")) {
            block = malloc(size);
            touch(block, size);
        } else if (strstr(line, "free")) {
            free(block);
            block = NULL;
        } else if (strstr(line, "stack")) {
            grow_stack(size);
        } else if (strstr(line, "share")) {
            touch(mmap(NULL, size, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), size / 2);
        } else if (strstr(line, "thread")) {
            start_thread(rest, size);
        } else if (strstr(line, "hand-over")) {
            start_thread(obey, size);
            pthread_exit(NULL);
        }
    }
    _exit(0);
    return unused;
}

int main(void)
{
    obey(NULL);
}
