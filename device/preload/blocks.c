#include "device/preload/blocks.h"

#include "device/preload/session.h"
#include "device/preload/store.h"
#include "device/preload/table.h"

enum {
    FIRST_CAPACITY = 1024,
    FREED_BLOCKS = 4096,
};

struct freed_blocks {
    size_t count;
    struct block blocks[FREED_BLOCKS];
};

static struct block_table *table;
static struct freed_blocks *freed;
/* For those without the lock, under whom the table may be unmapped. */
static uintptr_t hinted_slots;
static size_t hinted_mask;

static size_t home_of(const struct block_table *in, uint64_t address)
{
    return (size_t)(table_hash(0, address) & (in->capacity - 1));
}

/* The slot that has the address, or else the free one where it belongs. */
static struct block *slot_of(struct block_table *in, uint64_t address)
{
    size_t i = home_of(in, address);

    while (in->slots[i].address != 0 && in->slots[i].address != address)
        i = (i + 1) & (size_t)(in->capacity - 1);
    return &in->slots[i];
}

void blocks_expect(uintptr_t address)
{
    const size_t i =
        (size_t)table_hash(0, address) & __atomic_load_n(&hinted_mask, __ATOMIC_RELAXED);
    const uintptr_t slots = __atomic_load_n(&hinted_slots, __ATOMIC_RELAXED);

    __builtin_prefetch((const void *)(slots + i * sizeof(struct block)), 1);
    __builtin_prefetch((const void *)(slots + (i + 2) * sizeof(struct block)), 1);
}

void blocks_publish(void)
{
    session.header->blocks = (uintptr_t)table;
}

static bool grow(void)
{
    struct block_table *old = table;
    const size_t capacity = old ? 2 * (size_t)old->capacity : FIRST_CAPACITY;
    struct block_table *larger = store_map(sizeof *larger + capacity * sizeof(struct block));

    if (!larger)
        return false;
    larger->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++) {
        if (old->slots[i].address != 0) {
            *slot_of(larger, old->slots[i].address) = old->slots[i];
            larger->count++;
        }
    }
    __atomic_store_n(&table, larger, __ATOMIC_RELEASE);
    __atomic_store_n(&hinted_slots, (uintptr_t)larger->slots, __ATOMIC_RELAXED);
    __atomic_store_n(&hinted_mask, capacity - 1, __ATOMIC_RELAXED);
    blocks_publish();
    if (old)
        store_unmap(old);
    return true;
}

bool blocks_put(struct block block, struct block *displaced)
{
    if ((!table || table->count >= table->capacity / 8 * 5) && !grow())
        return false;

    struct block *slot = slot_of(table, block.address);
    *displaced = slot->address != 0 ? *slot : (struct block){ 0 };
    table->count += slot->address == 0;
    *slot = block;
    return true;
}

bool blocks_take(uintptr_t address, struct block *out)
{
    struct block *slot = table ? slot_of(table, address) : NULL;

    if (!slot || slot->address == 0)
        return false;
    *out = *slot;

    /* Later blocks move up, so that none has a free slot between its home and itself. */
    const size_t mask = (size_t)table->capacity - 1;
    size_t hole = (size_t)(slot - table->slots);
    for (size_t i = (hole + 1) & mask; table->slots[i].address != 0; i = (i + 1) & mask) {
        if (((i - home_of(table, table->slots[i].address)) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    }
    table->slots[hole].address = 0;
    table->count--;
    return true;
}

void blocks_note_freed(const struct block *block)
{
    if (!freed)
        freed = store_map(sizeof *freed);
    if (freed)
        freed->blocks[freed->count++ % FREED_BLOCKS] = *block;
}

bool blocks_was_freed(uintptr_t address, uint32_t *label)
{
    for (size_t age = 1; freed && age <= FREED_BLOCKS; age++) {
        const struct block *block = &freed->blocks[(freed->count - age) % FREED_BLOCKS];
        if (block->address == address) {
            *label = block_label(block);
            return true;
        }
    }
    return false;
}

void blocks_clear_labels(void)
{
    for (size_t i = 0; table && i < table->capacity; i++)
        table->slots[i].facts -= block_label(&table->slots[i]);
    freed = NULL;
}
