/* The sampler's parts that real recordings seldom push to their edges. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "device/sampler/address_space.h"
#include "device/sampler/kallsyms.h"
#include "device/sampler/packed_name.h"
#include "device/sampler/perf/perf_layout.h"
#include "device/sampler/perf/perf_ring.h"
#include "device/sampler/procfs.h"

static void rings_are_whole_pages_of_any_size(void **state)
{
    (void)state;
    assert_int_equal(perf_ring_size(128 << 10, 4 << 10), 128 << 10);
    assert_int_equal(perf_ring_size(100 << 10, 16 << 10), 64 << 10);
    assert_int_equal(perf_ring_size(16 << 10, 64 << 10), 64 << 10);
}

static void a_record_is_joined_where_the_ring_and_its_counter_wrap(void **state)
{
    static uint8_t scratch[PERF_RECORD_MOST_BYTES];
    static uint8_t data[64];
    struct perf_event_mmap_page control = { .data_head = 8 };
    struct perf_ring ring = { &control, data, sizeof data, 0, UINT32_MAX - 15 };
    struct perf_event_header header = { .type = PERF_RECORD_SAMPLE, .size = 24 };

    (void)state;
    memcpy(data + 48, &header, sizeof header);
    memset(data + 56, 'a', 8);
    memset(data, 'b', 8);
    assert_int_equal(perf_ring_refresh(&ring), 24);
    assert_true(perf_ring_peek(&ring, &header));
    assert_memory_equal(perf_ring_record(&ring, header.size, scratch) + 8, "aaaaaaaabbbbbbbb", 16);
    perf_ring_release(&ring, header.size);
    assert_int_equal(control.data_tail, 8);
    assert_false(perf_ring_peek(&ring, &header));
}

static void a_guests_address_is_not_taken_for_the_hosts(void **state)
{
    const struct perf_layout layout = { .kernel = true };
    struct {
        struct perf_event_header header;
        uint64_t address, task, time_ns;
    } record = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof record }, 0x8100, 0, 5 };
    struct perf_decoded decoded;

    (void)state;
    assert_true(perf_layout_decode(&layout, STREAM_SAMPLES, (const uint8_t *)&record, &decoded));
    assert_int_equal(decoded.event.sample.address, 0x8100);
    record.header.misc = PERF_RECORD_MISC_GUEST_KERNEL;
    assert_true(perf_layout_decode(&layout, STREAM_SAMPLES, (const uint8_t *)&record, &decoded));
    assert_int_equal(decoded.event.sample.address, 0);
}

static void cpu_lists_may_have_gaps(void **state)
{
    static const uint32_t expected[] = { 0, 2, 3, 4, 9 };
    struct pid_list cpus = { 0 };

    (void)state;
    assert_true(procfs_parse_cpus("0,2-4,9\n", &cpus));
    assert_int_equal(cpus.ids.count, COUNT_OF(expected));
    assert_memory_equal(cpus.ids.items, expected, sizeof expected);
    assert_false(procfs_parse_cpus("", &cpus));
    ARRAY_DEINIT(&cpus.ids);
}

static void insert(struct address_space *space, struct binary *binary, uint64_t from, uint64_t to)
{
    const struct mapping mapping = { .binary = binary, .from = from, .to = to };

    assert_true(address_space_insert(space, &mapping));
}

static const struct binary *binary_at(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);

    return mapping ? mapping->binary : NULL;
}

static void a_new_mapping_covers_only_its_own_range(void **state)
{
    static struct binary old;
    static struct binary new;
    struct address_space space = { 0 };

    (void)state;
    insert(&space, &old, 100, 200);
    insert(&space, &old, 300, 400);
    insert(&space, &new, 120, 140);
    insert(&space, &new, 190, 310);
    assert_null(binary_at(&space, 99));
    assert_ptr_equal(binary_at(&space, 119), &old);
    assert_ptr_equal(binary_at(&space, 120), &new);
    assert_ptr_equal(binary_at(&space, 140), &old);
    assert_ptr_equal(binary_at(&space, 309), &new);
    assert_ptr_equal(binary_at(&space, 310), &old);
    assert_null(binary_at(&space, 400));

    insert(&space, &new, 0, 500);
    assert_int_equal(old.users, 0);
    assert_int_equal(new.users, 1);
    address_space_deinit(&space);
    assert_int_equal(new.users, 0);
}

static const char *name_at(const struct kallsyms *table, uint64_t address, bool in_module)
{
    static struct kallsyms_function function;

    return kallsyms_find(table, address, in_module, &function) ? function.name : "(none)";
}

static void kernel_and_module_names_end_where_they_should(void **state)
{
    char text[] = "0000000000000000 A fixed_percpu_data\n"
                  "ffffffff81000000 T _stext\n"
                  "ffffffff81000000 T start\n"
                  "ffffffff81000100 T __pfx_start_kernel\n"
                  "ffffffff81000110 T start_kernel\n"
                  "ffffffff81000200 T _etext\n"
                  "ffffffff81800000 T _sinittext\n"
                  "ffffffff81800010 t boot_only\n"
                  "ffffffff81800100 T _einittext\n"
                  "ffffffff81900000 T LZ4_x86$.cold.12\n"
                  "ffffffff82000000 D jiffies\n"
                  "ffffffffc0100080 t late\t[wifi]\n"
                  "ffffffffc0100000 t $x\t[wifi]\n"
                  "ffffffffc0100000 t early\t[wifi]\n"
                  "ffffffffc0100100 d table\t[wifi]\n"
                  "ffffffffc0000000 t play\t[sound]\n"
                  "ffffffffc0000040 t bpf_prog_1\t[bpf]\n";
    FILE *listing = fmemopen(text, strlen(text), "r");
    struct kallsyms table = { 0 };

    (void)state;
    assert_int_equal(kallsyms_text_start(listing), 0xffffffff81000000);
    rewind(listing);
    kallsyms_init(&table, listing);
    fclose(listing);
    assert_string_equal(name_at(&table, 0xffffffff810000ff, false), "start");
    assert_string_equal(name_at(&table, 0xffffffff81000100, false), "(none)");
    assert_string_equal(name_at(&table, 0xffffffff81000110, false), "start_kernel");
    assert_string_equal(name_at(&table, 0xffffffff81000200, false), "(none)");
    assert_string_equal(name_at(&table, 0xffffffff81800010, false), "(none)");
    assert_string_equal(name_at(&table, 0xffffffff81900000, false), "LZ4_x86$.cold.12");
    assert_string_equal(name_at(&table, 0xffffffffc0100000, false), "(none)");
    assert_string_equal(name_at(&table, 0xffffffffc0100000, true), "early");
    assert_string_equal(name_at(&table, 0xffffffffc01000ff, true), "late");
    assert_string_equal(name_at(&table, 0xffffffffc0100100, true), "(none)");
    assert_string_equal(name_at(&table, 0xffffffffc000003f, true), "play");
    assert_string_equal(name_at(&table, 0xffffffffc0000040, true), "(none)");
    kallsyms_deinit(&table);
}

static void names_of_every_length_and_byte_survive_packing(void **state)
{
    char name[256] = "";
    char copy[sizeof name];

    (void)state;
    for (size_t length = 0; length < sizeof name; length++) {
        struct buffer packed = { 0 };
        packed_name_put(&packed, name);
        struct cursor in = cursor_over(packed.bytes, packed.size);
        packed_name_take(&in, copy, length + 1);
        assert_string_equal(copy, name);
        assert_true(in.left == 0 && !in.failed);

        in = cursor_over(packed.bytes, packed.size);
        packed_name_take(&in, copy, length);
        assert_true(in.failed);
        buffer_deinit(&packed);
        name[length] = (char)('a' + length);
        if (name[length] == '\0')
            name[length] = '_';
    }
}

static void hidden_kernel_addresses_name_nothing(void **state)
{
    char text[] = "0000000000000000 T _stext\n0000000000000000 T start_kernel\n";
    FILE *listing = fmemopen(text, strlen(text), "r");
    struct kallsyms table = { 0 };

    (void)state;
    assert_int_equal(kallsyms_text_start(listing), 0);
    rewind(listing);
    kallsyms_init(&table, listing);
    fclose(listing);
    assert_string_equal(name_at(&table, 0, false), "(none)");
    kallsyms_deinit(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rings_are_whole_pages_of_any_size),
        cmocka_unit_test(a_record_is_joined_where_the_ring_and_its_counter_wrap),
        cmocka_unit_test(a_guests_address_is_not_taken_for_the_hosts),
        cmocka_unit_test(cpu_lists_may_have_gaps),
        cmocka_unit_test(a_new_mapping_covers_only_its_own_range),
        cmocka_unit_test(kernel_and_module_names_end_where_they_should),
        cmocka_unit_test(names_of_every_length_and_byte_survive_packing),
        cmocka_unit_test(hidden_kernel_addresses_name_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
