/* One of the kernel's ring buffers, as perf_event_open(2) describes it. */
#ifndef DEVICE_SAMPLER_PERF_PERF_RING_H
#define DEVICE_SAMPLER_PERF_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PERF_RECORD_MOST_BYTES = 1 << 16
};

/* Positions are kept in 32 bits, since a 32-bit kernel's own wrap there. */
struct perf_ring {
    struct perf_event_mmap_page *control; /* NULL while unmapped */
    const uint8_t *data;
    uint32_t size;
    uint32_t head;
    uint32_t tail;
};

/* The size that a ring asked to hold `bytes` gets: a power of two, and at least one page. */
uint32_t perf_ring_size(size_t bytes, size_t page_bytes);

/* -1 with errno set on failure; EPERM means that too much memory is locked. */
int perf_ring_map(struct perf_ring *ring, int fd, uint32_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* Learns how far the kernel has written, and returns the bytes that wait. */
uint32_t perf_ring_refresh(struct perf_ring *ring);
/* The header of the next record. False when there is none. */
bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header);
/* The 64-bit word at an aligned offset in the next record. */
uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset);
/* The next record's `size` bytes: in place, or joined in `scratch` where the ring wraps. */
const uint8_t *perf_ring_record(const struct perf_ring *ring, size_t size,
                                uint8_t scratch[PERF_RECORD_MOST_BYTES]);
/* Starts to fetch the record after the next, if it is there: its first `used` bytes and its last
 * word, on the guess that both records are `size` bytes long. */
void perf_ring_prefetch(const struct perf_ring *ring, size_t size, size_t used);
/* Gives the next record's room back to the kernel. */
void perf_ring_release(struct perf_ring *ring, size_t size);

#endif
