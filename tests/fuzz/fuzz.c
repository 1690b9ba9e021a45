#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MOST_CPU_SECONDS = 20
};

/* The linker's --wrap puts the first of each pair in the place of the second. */
int try_timed(const uint8_t *data, size_t size) __asm__("__wrap_LLVMFuzzerTestOneInput");
int try_untimed(const uint8_t *data, size_t size) __asm__("__real_LLVMFuzzerTestOneInput");
int open_confined(const char *path) __asm__("__wrap_file_open_regular");
int open_anywhere(const char *path) __asm__("__real_file_open_regular");

static void fail_as_slow(int number)
{
    static const char message[] = "this input takes too much CPU time\n";
    const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);

    (void)number;
    (void)written;
    abort();
}

int try_timed(const uint8_t *data, size_t size)
{
    const struct itimerval limit = { .it_value.tv_sec = MOST_CPU_SECONDS };

    signal(SIGPROF, fail_as_slow);
    setitimer(ITIMER_PROF, &limit, NULL);
    const int result = try_untimed(data, size);
    setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
    return result;
}

int fuzz_folder_fd(void)
{
    static int fd = -1;

    if (fd < 0)
        fd = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    FUZZ_REQUIRE(fd >= 0);
    return fd;
}

int open_confined(const char *path)
{
    char folder[32];

    text_format(folder, sizeof folder, "/proc/self/fd/%d/", fuzz_folder_fd());
    if ((path[0] != '/' || text_starts_with(path, folder)) && !strstr(path, ".."))
        return open_anywhere(path);
    errno = ENOENT;
    return -1;
}

void fuzz_fail(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

const char *fuzz_write_file(const char *name, struct cursor content)
{
    /* Without O_TRUNC, after which some file systems write to the disk at once. */
    const int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    FUZZ_REQUIRE(fd >= 0 && file_write_all(fd, content.at, content.left) == 0);
    FUZZ_REQUIRE(ftruncate(fd, (off_t)content.left) == 0);
    close(fd);
    return name;
}

struct cursor fuzz_take(struct cursor *in, size_t size)
{
    return in->failed ? cursor_over("", 0) : cursor_slice(in, MIN_OF(size, in->left));
}

struct cursor fuzz_take_part(struct cursor *in)
{
    const size_t size = cursor_le16(in);

    return fuzz_take(in, size);
}

char *fuzz_text(struct cursor content)
{
    char *text = calloc(content.left + 1, 1);

    FUZZ_REQUIRE(text != NULL);
    return memcpy(text, content.at, content.left);
}

FILE *fuzz_nowhere(void)
{
    static FILE *nowhere;

    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    FUZZ_REQUIRE(nowhere != NULL);
    return nowhere;
}

void fuzz_touch(const char *text)
{
    FUZZ_REQUIRE(text != NULL);
    fputs(text, fuzz_nowhere());
}
