#include "device/sampler/preload/marker.h"

#include <string.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "device/preload/shared.h"
#include "device/sampler/device_info.h"

enum {
    SLOTS_A_READ = 256,
    SHARE_OF_DEVICE = 4,
    PAGES_BETWEEN_CLOCKS = 1024,
    SPARSE_BLOCK_BYTES = 64 << 10, /* a larger one may have pages that were never touched */
};

static bool is_late(struct marker *marker)
{
    if (++marker->pages_seen % PAGES_BETWEEN_CLOCKS == 0 && clock_now_ns() > marker->deadline_ns)
        marker->is_late = true;
    return marker->is_late;
}

/* The blocks */

/* A table that a fork cut off in mid-change may have a block twice. */
static void drop_overlaps(struct marker *marker)
{
    struct marked_block *blocks = marker->blocks.items;
    size_t kept = 0;

    for (size_t i = 0; i < marker->blocks.count; i++) {
        if (kept > 0 && blocks[kept - 1].address == blocks[i].address)
            continue;
        if (kept > 0)
            blocks[kept - 1].size =
                MIN_OF(blocks[kept - 1].size, blocks[i].address - blocks[kept - 1].address);
        blocks[kept++] = blocks[i];
    }
    marker->blocks.count = kept;
}

static bool add_blocks(struct marker *marker, const struct block *slots, uint64_t most)
{
    for (size_t i = 0; i < SLOTS_A_READ; i++) {
        if (slots[i].address == 0 || slots[i].address > INT64_MAX)
            continue;

        struct marked_block *block =
            marker->blocks.count < most ? ARRAY_PUSH(&marker->blocks) : NULL;
        if (!block)
            return false;
        *block = (struct marked_block){ slots[i].address, block_size(&slots[i]),
                                        block_label(&slots[i]), MARK_NONE };
    }
    return true;
}

/* The count is the program's own word, and worth memory only if it has that many slots. */
static uint64_t likely_count(const struct marker *marker, const struct block_table *table,
                             uint64_t slots_address)
{
    struct block last;

    if (table->count == 0 || table->count > MIN_OF(table->capacity, UINT32_MAX))
        return 0;
    const uint64_t last_address = slots_address + (table->count - 1) * sizeof last;
    return remote_read(marker->remote, last_address, &last, sizeof last) ? table->count : 0;
}

int marker_load(struct marker *marker, uint64_t table_address, struct error *err)
{
    const uint64_t affordable =
        device_info_memory_bytes() / SHARE_OF_DEVICE / sizeof(struct marked_block);
    const uint64_t most = MIN_OF(affordable, INT32_MAX / sizeof(struct marked_block));
    uint64_t address = table_address + sizeof(struct block_table);
    struct block slots[SLOTS_A_READ];
    struct block_table table;

    if (!remote_read(marker->remote, table_address, &table, sizeof table))
        return error_set(err, "it ended before it could be searched");

    const uint64_t count = likely_count(marker, &table, address);
    bool has_room = count <= most && ARRAY_RESERVE(&marker->blocks, (size_t)count);
    for (uint64_t i = 0; has_room && i < table.capacity && !is_late(marker); i += SLOTS_A_READ) {
        if (!remote_read(marker->remote, address, slots, sizeof slots))
            return error_set(err, "its table of blocks could not be read");
        has_room = add_blocks(marker, slots, most);
        address += sizeof slots;
    }
    if (!has_room || !ARRAY_RESERVE(&marker->unvisited, marker->blocks.count))
        return error_set(err, "it has too many blocks for the device's memory");
    ARRAY_SORT(&marker->blocks, sorted_compare);
    drop_overlaps(marker);
    return 0;
}

void marker_deinit(struct marker *marker)
{
    ARRAY_DEINIT(&marker->blocks);
    ARRAY_DEINIT(&marker->unvisited);
}

/* Pointers */

static void visit_later(struct marker *marker, struct marked_block *block, enum block_mark mark)
{
    block->mark = mark;
    marker->unvisited.items[marker->unvisited.count++] = (uint32_t)(block - marker->blocks.items);
}

void marker_keep(struct marker *marker, struct marked_block *block)
{
    if (block->mark == MARK_NONE)
        visit_later(marker, block, MARK_REACHABLE);
}

/* glibc points to a free chunk by its header, whose first word is the end of the block before. */
static bool is_next_header(const struct marker *marker, const struct marked_block *block,
                           uint64_t offset)
{
    return offset > 0 && offset % (UINT64_C(2) * marker->word_size) == 0 &&
           block->size - offset <= marker->word_size;
}

void marker_follow(struct marker *marker, uint64_t value)
{
    if (marker->blocks.count == 0 || value < marker->blocks.items[0].address)
        return;

    struct marked_block *block = &marker->blocks.items[SORTED_RANK(&marker->blocks, value) - 1];
    const uint64_t offset = value - block->address;
    if ((offset > 0 && offset >= block->size) ||
        (marker->is_in_allocator && is_next_header(marker, block, offset)))
        return;
    if (!marker->leader)
        marker_keep(marker, block);
    else if (block->mark == MARK_NONE)
        visit_later(marker, block, MARK_INDIRECT);
    else if (block->mark == MARK_LEAKED && block != marker->leader)
        block->mark = MARK_INDIRECT;
}

/* The range lies within one page. */
static void read_words(struct marker *marker, uint64_t start, uint64_t end)
{
    const uint8_t *page = remote_page(marker->remote, start);
    const size_t size = marker->word_size;
    const size_t first = (size_t)(start % REMOTE_PAGE_BYTES);
    const size_t last = first + (size_t)(end - start);

    for (size_t i = (first + size - 1) / size * size; page && i + size <= last; i += size) {
        uint64_t wide = 0;
        uint32_t narrow = 0;
        if (size == sizeof wide)
            memcpy(&wide, page + i, sizeof wide);
        else
            memcpy(&narrow, page + i, sizeof narrow);
        marker_follow(marker, wide | narrow);
    }
}

static uint64_t page_end(uint64_t address, uint64_t end)
{
    const uint64_t next = (address | (REMOTE_PAGE_BYTES - 1)) + 1;

    return MIN_OF(next, end);
}

/* Roots */

/* The size of the library's own memory that starts at this address, or 0. */
static uint64_t private_bytes_at(struct marker *marker, uint64_t address)
{
    const uint8_t *page =
        address % REMOTE_PAGE_BYTES == 0 ? remote_page(marker->remote, address) : NULL;
    struct private_head head = { 0 };

    if (page)
        memcpy(&head, page, sizeof head);
    return head.mark == (PRIVATE_MARK ^ address) ? head.size : 0;
}

static void read_between_blocks(struct marker *marker, uint64_t start, uint64_t end)
{
    const size_t rank = SORTED_RANK(&marker->blocks, start);

    for (size_t i = rank > 0 ? rank - 1 : 0; i < marker->blocks.count && start < end; i++) {
        const struct marked_block *block = &marker->blocks.items[i];
        if (block->address > start)
            read_words(marker, start, MIN_OF(block->address, end));
        start = MAX_OF(start, block->address + block->size);
    }
    if (start < end)
        read_words(marker, start, end);
}

void marker_read_roots(struct marker *marker, uint64_t start, uint64_t end, bool is_writable)
{
    for (start = MAX_OF(start, marker->private_end); start < end && !is_late(marker);) {
        const enum page_state state = remote_page_state(marker->remote, start);
        const bool may_point = is_writable ? state != PAGE_UNTOUCHED : state == PAGE_PRIVATE;
        const uint64_t private_bytes = may_point ? private_bytes_at(marker, start) : 0;
        if (private_bytes > 0) {
            start = marker->private_end = start + MIN_OF(private_bytes, UINT64_MAX - start);
            continue;
        }
        if (may_point)
            read_between_blocks(marker, start, page_end(start, end));
        start = page_end(start, end);
    }
}

/* From block to block */

static void visit_all(struct marker *marker)
{
    while (marker->unvisited.count > 0) {
        const struct marked_block *block =
            &marker->blocks.items[marker->unvisited.items[--marker->unvisited.count]];
        const uint64_t end = block->address + block->size;
        for (uint64_t at = block->address; at < end && !is_late(marker); at = page_end(at, end)) {
            if (block->size < SPARSE_BLOCK_BYTES ||
                remote_page_state(marker->remote, at) != PAGE_UNTOUCHED)
                read_words(marker, at, page_end(at, end));
        }
    }
}

void marker_finish(struct marker *marker)
{
    marker->is_in_allocator = false;
    visit_all(marker);
    /* One block of a leaked ring stays direct, so that no leak is only ever indirect. */
    for (size_t i = 0; i < marker->blocks.count; i++) {
        struct marked_block *block = &marker->blocks.items[i];
        if (block->mark == MARK_NONE) {
            marker->leader = block;
            visit_later(marker, block, MARK_LEAKED);
            visit_all(marker);
        }
    }
}
