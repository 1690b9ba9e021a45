#include "device/preload/heap.h"

#include "device/preload/blocks.h"
#include "device/preload/calls.h"
#include "device/preload/session.h"
#include "device/preload/sites.h"

enum {
    MOST_CLEARED_BYTES = 16 << 10, /* further on, the block's pages may be untouched */
    MOST_FETCHED_BYTES = 768,
    CACHE_LINE_BYTES = 64,
};

static bool knows_all_blocks = true;
static uint32_t bad_frees;

static THREAD_LOCAL struct {
    uintptr_t hook_sp; /* of the hook that is under way, or 0 */
    /* The latest that it allocated, inverted so that the search for leaks sees no pointer. */
    uintptr_t last_block;
    bool is_counting; /* as opposed to being in the allocator, which may call itself */
} self;

void heap_restart(bool has_unknown_blocks)
{
    knows_all_blocks = knows_all_blocks && !has_unknown_blocks;
    bad_frees = 0;
    session.header->lowest = UINTPTR_MAX;
    sites_restart();
    blocks_publish();
}

static void note_missed(void)
{
    __atomic_fetch_add(&session.header->missed_blocks, 1, __ATOMIC_RELAXED);
}

static void set_counting(bool is_counting)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.is_counting = is_counting;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void lock_heap(void)
{
    lock_take(&session.gate->heap_lock, session_thread.tid);
    session.header->changing++;
}

static void unlock_heap(void)
{
    session.header->changing--;
    lock_release(&session.gate->heap_lock);
}

static __attribute__((noinline)) bool reenter(uintptr_t sp)
{
    if (!session_hook_was_left(self.hook_sp, sp)) {
        if (self.is_counting)
            note_missed();
        return false;
    }
    if (lock_is_held_by(&session.gate->heap_lock, session_thread.tid))
        unlock_heap();
    note_missed();
    set_counting(false);
    return true;
}

bool heap_enter(uintptr_t sp)
{
    if (!(session_traces() & SHARED_HEAP) || (self.hook_sp != 0 && !reenter(sp)))
        return false;
    self.hook_sp = sp;
    return true;
}

void heap_leave(void)
{
    self.hook_sp = 0;
}

/* Totals, under the heap's lock */

/* True at a new peak. */
static bool raise_level(struct shared_level *level, uint64_t size)
{
    level->bytes += size;
    if (level->bytes > level->recent_peak)
        level->recent_peak = level->bytes;
    if (level->bytes <= level->peak)
        return false;
    level->peak = level->bytes;
    return true;
}

static void keep_share_of_peak(struct shared_site_totals *totals)
{
    if (totals->peak_serial != session.header->peak_serial) {
        totals->at_peak_bytes = totals->allocated_bytes - totals->freed_bytes;
        totals->peak_serial = session.header->peak_serial;
    }
}

static void count_allocation(const struct site *site, uint64_t size)
{
    struct shared_header *header = session.header;
    struct shared_site_totals *totals = site->totals;

    keep_share_of_peak(totals);
    if (totals->allocations == 0 || size < totals->least_size)
        totals->least_size = size;
    if (size > totals->most_size)
        totals->most_size = size;
    totals->allocations++;
    totals->allocated_bytes += size;
    raise_level(site->owner, size);
    header->live_blocks++;
    header->peak_serial += raise_level(&header->level, size);
    calls_note_heap_change(size);
}

static void count_free(const struct block *block)
{
    const struct site *site = sites_by_label(block_label(block));
    const uint64_t size = block_size(block);

    blocks_note_freed(block);
    if (!site)
        return;
    keep_share_of_peak(site->totals);
    site->totals->frees++;
    site->totals->freed_bytes += size;
    if (self.last_block == ~(uintptr_t)block->address) {
        site->totals->short_lived++;
        self.last_block = 0;
    }
    site->owner->bytes -= size;
    session.header->live_blocks--;
    session.header->level.bytes -= size;
    calls_note_heap_change(-size);
}

static bool put_block(struct block block)
{
    struct block displaced;

    if (!blocks_put(block, &displaced))
        return false;
    /* It was freed by some way that has no hook. */
    if (displaced.address != 0)
        count_free(&displaced);
    return true;
}

/* Blocks */

void heap_note_allocation(const struct walker *walker, uintptr_t address, size_t size,
                          uintptr_t caller)
{
    const uint64_t facts = (uint64_t)size << BLOCK_LABEL_BITS;

    /* Most of the cost is waiting for memory, which can be on its way during the walk. */
    blocks_expect(address);
    for (size_t i = 0; i < size && i < MOST_FETCHED_BYTES; i += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)address + i);
    set_counting(true);
    const struct site *site = sites_find(walker, caller, size);
    lock_heap();
    if (site && facts >> BLOCK_LABEL_BITS == size &&
        put_block((struct block){ address, facts | site->label }))
        count_allocation(site, size);
    else
        note_missed();
    if (address < session.header->lowest)
        session.header->lowest = address;
    if (address + size > session.header->highest)
        session.header->highest = address + size;
    unlock_heap();
    self.last_block = ~address;
    set_counting(false);
}

void heap_clear_stale_pointers(void *block, size_t size)
{
    const uintptr_t low = (uintptr_t)session.header->lowest;
    const uintptr_t span = (uintptr_t)session.header->highest - low;
    const size_t count = (size < MOST_CLEARED_BYTES ? size : MOST_CLEARED_BYTES) / sizeof low;
    uintptr_t *words = block;

    for (size_t i = 0; i < count; i++) {
        if (words[i] - low <= span)
            words[i] = 0;
    }
}

static __attribute__((noinline)) void report_bad_free(uintptr_t address, uintptr_t caller)
{
    struct shared_bad_free entry = { .kind = ENTRY_BAD_FREE,
                                     .thread = session_thread.number,
                                     .address = address,
                                     .time_ns = session_now_ns() };
    struct session_hold hold;
    struct walker walker;
    uint32_t label = 0;
    uint32_t number = 0;

    if (!knows_all_blocks || session.header->missed_blocks > 0 || entry.thread == 0)
        return;
    if (__atomic_fetch_add(&bad_frees, 1, __ATOMIC_RELAXED) >= SHARED_BAD_FREES) {
        session_note_trouble(TROUBLE_BAD_FREES);
        return;
    }
    lock_heap();
    entry.is_double = blocks_was_freed(address, &label);
    unlock_heap();
    if (label >= session.header->first_site)
        entry.site = label - session.header->first_site + 1;

    WALKER_BEGIN(&walker);
    session_lock(&hold);
    const struct frame *frame = sites_frame_of(&walker, caller);
    if (frame) {
        entry.frame = frame->number;
        session_append(&entry, sizeof entry, &number);
    }
    session_unlock(&hold);
}

void heap_note_free(uintptr_t address, uintptr_t caller)
{
    struct block block;

    /* The allocator's header is next to be read, and can come along with our slot. */
    __builtin_prefetch((const void *)(address - sizeof(size_t)), 1);
    blocks_expect(address);
    set_counting(true);
    lock_heap();
    const bool is_known = blocks_take(address, &block);
    if (is_known)
        count_free(&block);
    unlock_heap();
    if (!is_known)
        report_bad_free(address, caller);
    set_counting(false);
}

struct block heap_begin_move(uintptr_t address, uintptr_t caller)
{
    struct block block = { 0 };

    set_counting(true);
    lock_heap();
    const bool is_known = blocks_take(address, &block);
    session.header->changing++;
    unlock_heap();
    if (!is_known)
        report_bad_free(address, caller);
    set_counting(false);
    return block;
}

void heap_count_moved(const struct block *block, bool was_freed)
{
    if (block->address == 0)
        return;
    set_counting(true);
    lock_heap();
    if (was_freed)
        count_free(block);
    else if (!put_block(*block))
        note_missed();
    unlock_heap();
    set_counting(false);
}

void heap_end_move(void)
{
    set_counting(true);
    lock_heap();
    session.header->changing--;
    unlock_heap();
    set_counting(false);
}
