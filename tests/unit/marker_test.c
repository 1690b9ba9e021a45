/* How the search for leaks takes a table of blocks, which the program may have written over. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/preload/shared.h"
#include "device/sampler/preload/marker.h"

enum {
    SLOTS = 256,
    GUARD_BYTES = 64 << 20,
    TABLE_BYTES = 64 << 10,
};

/* Loads a table of two blocks, with these figures in its head, from this very process. */
static struct marker load_table_that_claims(uint64_t capacity, uint64_t count, int result)
{
    struct block_table *table = mmap(NULL, TABLE_BYTES + GUARD_BYTES, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const uint32_t pid = (uint32_t)getpid();
    struct marker marker = { .remote = remote_open(pid, pid), .deadline_ns = UINT64_MAX };
    struct error err;

    assert_ptr_not_equal(table, MAP_FAILED);
    assert_non_null(marker.remote);
    assert_int_equal(munmap((uint8_t *)table + TABLE_BYTES, GUARD_BYTES), 0);
    table->capacity = capacity;
    table->count = count;
    table->slots[3].address = 0x2000;
    table->slots[9].address = 0x1000;
    assert_int_equal(marker_load(&marker, (uintptr_t)table, &err), result);
    remote_close(marker.remote);
    munmap(table, TABLE_BYTES);
    return marker;
}

static void a_wrong_count_costs_no_block_and_no_memory(void **state)
{
    static const uint64_t counts[] = { 2, 0, 1000000, UINT64_MAX };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct marker marker = load_table_that_claims(SLOTS, counts[i], 0);
        assert_int_equal(marker.blocks.count, 2);
        assert_int_equal(marker.blocks.items[0].address, 0x1000);
        assert_in_range(marker.blocks.capacity, 2, SLOTS);
        marker_deinit(&marker);
    }
}

static void a_table_that_ends_early_is_refused_and_costs_no_memory(void **state)
{
    struct marker marker = load_table_that_claims(1000000, 1000000, -1);

    (void)state;
    assert_in_range(marker.blocks.capacity, 0, SLOTS);
    marker_deinit(&marker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_count_costs_no_block_and_no_memory),
        cmocka_unit_test(a_table_that_ends_early_is_refused_and_costs_no_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
