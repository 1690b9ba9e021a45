#include "device/sampler/preload/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "device/sampler/device_info.h"

enum {
    SMALLEST_PART_BYTES = 64 << 10, /* a multiple of every page size */
    LARGEST_PART_BYTES = 4 << 20,
    MOST_BYTES = sizeof(void *) * (32 << 20),
    SHARE_OF_DEVICE = 32,
    MEMFD_CLOSE_ON_EXEC_AND_SEALS = 3,
};

static uint32_t find_limit(void)
{
    uint64_t limit = MIN_OF(device_info_memory_bytes() / SHARE_OF_DEVICE, MOST_BYTES);
    struct rlimit largest_file;

    if (getrlimit(RLIMIT_FSIZE, &largest_file) == 0)
        limit = MIN_OF(limit, largest_file.rlim_cur);
    return (uint32_t)(limit / SMALLEST_PART_BYTES * SMALLEST_PART_BYTES);
}

bool shared_file_init(struct shared_file *file, uint32_t traces)
{
    *file = (struct shared_file){
        .fd = (int)syscall(SYS_memfd_create, SHARED_FILE_NAME, MEMFD_CLOSE_ON_EXEC_AND_SEALS),
        .limit = find_limit(),
    };
    if (file->fd < 0 || fcntl(file->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0 ||
        !shared_file_grow(file))
        return false;
    file->header->limit = file->limit;
    file->header->traces = traces;
    return true;
}

void shared_file_deinit(struct shared_file *file)
{
    if (file->header) {
        file->header->traces = 0;
        munmap((void *)(uintptr_t)file->header, file->size);
    }
    file->header = NULL;
    file_close(&file->fd);
}

bool shared_file_grow(struct shared_file *file)
{
    const uint32_t wanted = MIN_OF(MAX_OF(file->size, SMALLEST_PART_BYTES), LARGEST_PART_BYTES);
    const uint32_t size = MIN_OF(file->size + wanted, file->limit);

    errno = EFBIG;
    /* Pages that were only promised could fail the process with SIGBUS. */
    if (size == file->size || fallocate(file->fd, 0, file->size, size - file->size) < 0)
        return false;

    void *bytes = file->header
                      ? mremap((void *)(uintptr_t)file->header, file->size, size, MREMAP_MAYMOVE)
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    file->header = bytes;
    file->size = size;
    return true;
}

static volatile uint64_t *number_at(const struct shared_file *file, size_t offset)
{
    return (volatile uint64_t *)file->header + offset / sizeof(uint64_t);
}

void shared_file_read(const struct shared_file *file, size_t offset, void *out, size_t size)
{
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t number = *number_at(file, offset + i);
        /* A 32-bit processor reads it in halves, and a carry may come between them. */
        if (sizeof(void *) < sizeof number) {
            const uint64_t again = *number_at(file, offset + i);
            if (again >> 32 != number >> 32 || again < number)
                number = *number_at(file, offset + i);
        }
        memcpy((char *)out + i, &number, sizeof number);
    }
}

struct shared_level shared_file_take_level(const struct shared_file *file, size_t offset)
{
    struct shared_level level;

    shared_file_read(file, offset, &level, sizeof level);
    if (level.recent_peak != 0)
        *number_at(file, offset + offsetof(struct shared_level, recent_peak)) = 0;
    return level;
}
