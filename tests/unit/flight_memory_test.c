/* What the flight recorder holds on to, under its limits of time and of memory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "device/engine/flight_memory.h"

enum {
    KEPT_S = 30,
    RECORDED_S = 100,
    SEGMENT_BYTES = 1000,
    SAMPLES_A_SECOND = 7,
};

static struct flight_memory record_a_segment_each_second(uint64_t most_bytes)
{
    static const uint8_t payload[SEGMENT_BYTES - FRAME_OVERHEAD_BYTES];
    struct flight_memory memory = { .keep_ns = KEPT_S * NS_PER_S, .most_bytes = most_bytes };

    for (uint32_t second = 0; second < RECORDED_S; second++) {
        const struct frame frame = { second, true, payload, sizeof payload };
        const struct frame_facts facts = { .samples = SAMPLES_A_SECOND,
                                           .segment_from_ns = second * NS_PER_S,
                                           .now_ns = (second + 1) * NS_PER_S };
        assert_true(flight_memory_take_frame(&memory, &frame, &facts));
        assert_true(memory.bytes <= MAX_OF(most_bytes, SEGMENT_BYTES));
    }
    return memory;
}

static void assert_holds_the_last(const struct flight_memory *memory, uint64_t seconds)
{
    const struct held_segment *oldest = memory->segments.items;

    assert_int_equal(memory->bytes, seconds * SEGMENT_BYTES);
    assert_int_equal(oldest->from_ns, (RECORDED_S - seconds) * NS_PER_S);
    assert_int_equal(oldest->samples_before, (RECORDED_S - seconds) * SAMPLES_A_SECOND);
}

static void with_room_it_holds_the_time_asked_for(void **state)
{
    struct flight_memory memory = record_a_segment_each_second(UINT64_MAX);

    (void)state;
    assert_holds_the_last(&memory, KEPT_S);
    assert_false(memory.was_cut_short);
    flight_memory_deinit(&memory);
}

static void without_room_it_holds_less_and_knows_it(void **state)
{
    struct flight_memory memory = record_a_segment_each_second(UINT64_C(10) * SEGMENT_BYTES + 1);

    (void)state;
    assert_holds_the_last(&memory, 10);
    assert_true(memory.was_cut_short);
    flight_memory_deinit(&memory);
}

static void the_newest_segment_is_held_whatever_its_size(void **state)
{
    struct flight_memory memory = record_a_segment_each_second(1);

    (void)state;
    assert_holds_the_last(&memory, 1);
    flight_memory_deinit(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_room_it_holds_the_time_asked_for),
        cmocka_unit_test(without_room_it_holds_less_and_knows_it),
        cmocka_unit_test(the_newest_segment_is_held_whatever_its_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
