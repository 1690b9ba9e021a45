#include "device/preload/store.h"

#include <errno.h>
#include <sys/mman.h>

#include "device/preload/shared.h"

enum {
    BLOCK_BYTES = 256 * 1024 - sizeof(struct private_head),
    ALIGNMENT = 16,
};

static char *next;
static size_t left;

void *store_map(size_t size)
{
    const int cause = errno;
    struct private_head *head =
        mmap(NULL, sizeof *head + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    errno = cause;
    if (head == MAP_FAILED)
        return NULL;
    *head = (struct private_head){ PRIVATE_MARK ^ (uintptr_t)head, sizeof *head + size };
    return head + 1;
}

void store_unmap(void *memory)
{
    struct private_head *head = (struct private_head *)memory - 1;

    munmap(head, (size_t)head->size);
}

void *store_take(size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > BLOCK_BYTES / 4)
        return store_map(size);
    if (size > left) {
        next = store_map(BLOCK_BYTES);
        left = next ? BLOCK_BYTES : 0;
    }
    if (!next)
        return NULL;
    next += size;
    left -= size;
    return next - size;
}

void store_restart(void)
{
    left = 0;
}
