#include "device/sampler/preload/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* The bits of /proc/PID/pagemap. */
#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_SWAPPED (UINT64_C(1) << 62)
#define IS_OF_FILE (UINT64_C(1) << 61)

enum {
    CACHED_PAGES = 256,
    CACHED_STATES = 512,
};

struct remote {
    int memory_fd;
    int states_fd;
    FILE *maps;
    uint64_t kernel_page_bytes;
    uint64_t states_key; /* these keys are a number plus 1, and 0 for nothing */
    uint64_t states[CACHED_STATES];
    uint64_t page_keys[CACHED_PAGES];
    uint8_t pages[CACHED_PAGES][REMOTE_PAGE_BYTES];
};

static int open_file(uint32_t pid, uint32_t tid, const char *name)
{
    char path[64];

    text_format(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct remote *remote_open(uint32_t pid, uint32_t tid)
{
    struct remote *remote = calloc(1, sizeof *remote);

    if (!remote)
        return NULL;
    remote->kernel_page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    remote->states_fd = open_file(pid, tid, "pagemap");
    remote->memory_fd = open_file(pid, tid, "mem");

    int maps_fd = remote->memory_fd < 0 ? -1 : open_file(pid, tid, "maps");
    remote->maps = maps_fd < 0 ? NULL : fdopen(maps_fd, "r");
    if (remote->maps)
        return remote;

    const int cause = errno;
    file_close(&maps_fd);
    remote_close(remote);
    errno = cause;
    return NULL;
}

void remote_close(struct remote *remote)
{
    if (remote->maps)
        fclose(remote->maps);
    file_close(&remote->memory_fd);
    file_close(&remote->states_fd);
    free(remote);
}

FILE *remote_maps(const struct remote *remote)
{
    return remote->maps;
}

enum page_state remote_page_state(struct remote *remote, uint64_t address)
{
    const uint64_t page = address / remote->kernel_page_bytes;
    const uint64_t group = page / CACHED_STATES;

    if (remote->states_fd < 0)
        return PAGE_UNKNOWN;
    if (remote->states_key != group + 1) {
        const ssize_t got = file_read_at(remote->states_fd, remote->states, sizeof remote->states,
                                         group * sizeof remote->states);
        remote->states_key = got == sizeof remote->states ? group + 1 : 0;
        if (got < (ssize_t)((page % CACHED_STATES + 1) * sizeof(uint64_t)))
            return PAGE_UNKNOWN;
    }

    const uint64_t state = remote->states[page % CACHED_STATES];
    if (!(state & (IS_PRESENT | IS_SWAPPED)))
        return PAGE_UNTOUCHED;
    return state & IS_OF_FILE ? PAGE_OF_FILE : PAGE_PRIVATE;
}

bool remote_read(const struct remote *remote, uint64_t address, void *out, size_t size)
{
    return address < (uint64_t)INT64_MAX - size &&
           file_read_at(remote->memory_fd, out, size, address) == (ssize_t)size;
}

const uint8_t *remote_page(struct remote *remote, uint64_t address)
{
    const uint64_t page = address / REMOTE_PAGE_BYTES;
    const size_t slot = (size_t)(page % CACHED_PAGES);

    if (remote->page_keys[slot] != page + 1) {
        const bool was_read =
            remote_read(remote, page * REMOTE_PAGE_BYTES, remote->pages[slot], REMOTE_PAGE_BYTES);
        remote->page_keys[slot] = was_read ? page + 1 : 0;
    }
    return remote->page_keys[slot] != 0 ? remote->pages[slot] : NULL;
}
