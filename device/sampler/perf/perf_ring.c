#include "device/sampler/perf/perf_ring.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/prefetch.h"

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

uint32_t perf_ring_size(size_t bytes, size_t page_bytes)
{
    size_t size = page_bytes;

    while (size * 2 <= bytes)
        size *= 2;
    return (uint32_t)size;
}

int perf_ring_map(struct perf_ring *ring, int fd, uint32_t size)
{
    void *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return -1;
    *ring = (struct perf_ring){
        .control = memory,
        .data = (const uint8_t *)memory + page_size(),
        .size = size,
    };
    return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, page_size() + ring->size);
    *ring = (struct perf_ring){ 0 };
}

uint32_t perf_ring_refresh(struct perf_ring *ring)
{
    const volatile struct perf_event_mmap_page *control = ring->control;

    ring->head = (uint32_t)control->data_head;
    atomic_thread_fence(memory_order_acquire);
    return ring->head - ring->tail;
}

static size_t position_of(const struct perf_ring *ring, size_t offset)
{
    return (ring->tail + offset) & (ring->size - 1);
}

bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header)
{
    if (ring->head == ring->tail)
        return false;
    memcpy(header, ring->data + position_of(ring, 0), sizeof *header);
    return header->size >= sizeof *header && header->size <= ring->head - ring->tail;
}

uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset)
{
    uint64_t word = 0;

    memcpy(&word, ring->data + position_of(ring, offset), sizeof word);
    return word;
}

const uint8_t *perf_ring_record(const struct perf_ring *ring, size_t size,
                                uint8_t scratch[PERF_RECORD_MOST_BYTES])
{
    const size_t start = position_of(ring, 0);
    const size_t before_end = ring->size - start;

    if (size <= before_end)
        return ring->data + start;
    memcpy(scratch, ring->data + start, before_end);
    memcpy(scratch + before_end, ring->data, size - before_end);
    return scratch;
}

void perf_ring_prefetch(const struct perf_ring *ring, size_t size, size_t used)
{
    const size_t start = position_of(ring, size);

    if (ring->head - ring->tail < 2 * size)
        return;
    prefetch_bytes(ring->data + position_of(ring, 2 * size - 1), 1);
    prefetch_bytes(ring->data + start, MIN_OF(used, ring->size - start));
}

void perf_ring_release(struct perf_ring *ring, size_t size)
{
    volatile struct perf_event_mmap_page *control = ring->control;

    ring->tail += (uint32_t)size;
    atomic_thread_fence(memory_order_release);
    control->data_tail = ring->tail;
}
