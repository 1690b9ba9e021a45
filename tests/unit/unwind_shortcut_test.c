/* The unwinder's short cuts give what its long ways give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "device/unwind/cfi.h"
#include "device/unwind/image.h"
#include "device/unwind/rule_cache.h"
#include "tests/unit/random.h"

enum {
    TRIALS = 200000,
    STACK_BYTES = 256,
    PROBED_ADDRESSES = 20000,
};

static uint32_t random_below(uint64_t *state, uint32_t limit)
{
    return (uint32_t)(next_random(state) % limit);
}

static bool rarely(uint64_t *seed)
{
    return random_below(seed, 24) == 0;
}

static struct rule_value random_place(uint64_t *seed, struct rule_value cfa)
{
    struct rule_value value = { .kind = RULE_LOAD, .base = RULE_CFA };

    value.offset = 8 - 4 * (int32_t)random_below(seed, 16);
    if (random_below(seed, 4) == 0) {
        value.base = cfa.base;
        value.offset += cfa.offset;
    }
    if (rarely(seed))
        value.kind = (uint8_t)random_below(seed, RULE_LOAD);
    if (rarely(seed))
        value.base = (uint8_t)random_below(seed, RULE_REGISTERS);
    if (rarely(seed))
        value.addend = 8;
    return value;
}

static struct rule random_rule(uint64_t *seed, const struct rule_abi *abi)
{
    struct rule rule = { .kind = rarely(seed) ? (uint8_t)random_below(seed, RULE_CHECKED + 1)
                                              : RULE_TRUSTED };

    rule.cfa = rule_register(random_below(seed, 3) == 0 ? abi->fp : abi->sp);
    rule.cfa.offset = 4 * (int32_t)random_below(seed, 40) - 8;
    if (rarely(seed))
        rule.cfa.kind = RULE_LOAD;
    rule.return_address = random_place(seed, rule.cfa);
    for (unsigned target = RULE_REGISTERS; target-- > 0;) {
        if (random_below(seed, 12) == 0)
            rule_save(&rule, target, random_place(seed, rule.cfa));
    }
    return rule;
}

static struct step_frame random_frame(uint64_t *seed, enum rule_machine machine, uint64_t stack_at)
{
    struct step_frame frame = { .machine = machine, .interrupted = random_below(seed, 2) };

    for (unsigned number = 0; number < RULE_REGISTERS; number++) {
        frame.values[number] = stack_at + random_below(seed, STACK_BYTES) - 8;
        frame.known |= rarely(seed) ? 0 : rule_bit(number);
    }
    return frame;
}

static void assert_same_frame(const struct step_frame *left, const struct step_frame *right)
{
    assert_int_equal(left->pc, right->pc);
    assert_int_equal(left->known, right->known);
    assert_int_equal(left->interrupted, right->interrupted);
    assert_memory_equal(left->values, right->values, sizeof(left->values));
}

static void a_fixed_frame_is_left_as_its_rule_says_or_not_at_all(void **state)
{
    /* The second ends where the sums of a 32-bit program wrap round. */
    static const uint64_t stack_addresses[] = { 0x7e000000, (UINT64_C(1) << 32) - STACK_BYTES };
    uint8_t *bytes = malloc(STACK_BYTES);
    uint64_t seed = 1;
    unsigned taken[RULE_MACHINE_COUNT] = { 0 };

    (void)state;
    assert_non_null(bytes);
    for (size_t i = 0; i < STACK_BYTES; i++)
        bytes[i] = (uint8_t)i;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        const enum rule_machine machine = RULE_MACHINE_AMD64 + trial % 3;
        const struct step_stack stack = { bytes, STACK_BYTES, stack_addresses[trial % 2] };
        const struct rule rule = random_rule(&seed, rule_abi_of(machine));
        const struct fixed_frame fixed = fixed_frame_of(&rule, machine);
        struct step_frame wanted = random_frame(&seed, machine, stack.address);
        struct step_frame got = wanted;

        if (fixed_frame_leave(&fixed, &stack, &got)) {
            assert_int_equal(step_apply(&rule, &stack, &wanted), STEP_DONE);
            taken[machine]++;
        }
        assert_same_frame(&got, &wanted);
    }
    for (unsigned machine = RULE_MACHINE_AMD64; machine < RULE_MACHINE_COUNT; machine++)
        assert_in_range(taken[machine], TRIALS / 100, TRIALS / 4);
    free(bytes);
}

/* Register 7 is the stack pointer of one, and the frame pointer of the other's Thumb code. */
static void two_processors_do_not_share_the_quick_form_of_a_rule(void **state)
{
    struct rule_cache *cache = calloc(1, sizeof(*cache));
    const struct rule rule = { .kind = RULE_TRUSTED,
                               .cfa = { RULE_SUM, 7, 0, 16 },
                               .return_address = { RULE_LOAD, RULE_CFA, 0, -8 } };

    (void)state;
    assert_non_null(cache);
    const struct cached_rule *wide =
        rule_cache_put(cache, (struct rule_key){ .binary = 1 }, RULE_MACHINE_AMD64, &rule, true);
    assert_int_equal(wide->fixed.word_size, 8);
    const struct cached_rule *narrow =
        rule_cache_put(cache, (struct rule_key){ .binary = 2 }, RULE_MACHINE_ARM, &rule, true);
    assert_int_equal(narrow->fixed.word_size, 4);
    free(cache);
}

static bool assert_cache_agrees(const struct image *image, struct cfi_cache *cache,
                                uint64_t address)
{
    struct rule wanted;
    struct rule got;
    const bool found = cfi_rule_at(&image->eh_frame, NULL, image->machine, address, &wanted);

    assert_int_equal(cfi_rule_at(&image->eh_frame, cache, image->machine, address, &got), found);
    if (found)
        assert_memory_equal(&got, &wanted, sizeof(got));
    return found;
}

/* Going up tests where rows end, and going down where they start. */
static void kept_rows_agree_with_the_table_at_every_byte_of_this_program(void **state)
{
    const int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct rule_blocks *blocks = rule_blocks_open();
    const struct rule_span file = rule_span_of_file(blocks, fd);
    static struct image image;
    unsigned described = 0;

    (void)state;
    image_init(&image, &file);
    if (image.machine != RULE_MACHINE_AMD64 && image.machine != RULE_MACHINE_ARM64) {
        print_message("this processor's programs have no .eh_frame that is read\n");
        skip();
    }
    for (unsigned is_down = 0; is_down <= 1; is_down++) {
        struct cfi_cache *cache = calloc(1, sizeof(*cache));
        assert_non_null(cache);
        for (unsigned i = 0; i < PROBED_ADDRESSES; i++)
            described += assert_cache_agrees(&image, cache,
                                             image.entry + (is_down ? PROBED_ADDRESSES - i : i));
        free(cache);
    }
    assert_true(described > PROBED_ADDRESSES);
    image_deinit(&image);
    rule_blocks_close(blocks);
    close(fd);
}

static void a_row_ends_with_its_answer_and_belongs_to_one_table(void **state)
{
    struct cfi_cache *cache = calloc(1, sizeof(*cache));
    const struct rule rule = { .kind = RULE_ROOT };
    uint32_t number = 0;
    const struct buffer program = { .bytes = (uint8_t *)&number, .size = sizeof(number) };

    (void)state;
    assert_non_null(cache);
    const struct cfi_answer *first = cfi_cache_put_answer(cache, &program, &rule);
    cfi_cache_put_row(cache, (struct cfi_row){ 2, 16, 32 }, 20, first);
    assert_ptr_equal(cfi_cache_answer_at(cache, 2, 31), first);
    assert_null(cfi_cache_answer_at(cache, 2 + CFI_CACHE_ROW_SETS, 31));
    assert_null(cfi_cache_answer_at(cache, 2, (UINT64_C(1) << 32) + 31));
    do
        number++;
    while (cfi_cache_put_answer(cache, &program, &rule) != first);
    assert_null(cfi_cache_answer_at(cache, 2, 31));
    free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fixed_frame_is_left_as_its_rule_says_or_not_at_all),
        cmocka_unit_test(two_processors_do_not_share_the_quick_form_of_a_rule),
        cmocka_unit_test(kept_rows_agree_with_the_table_at_every_byte_of_this_program),
        cmocka_unit_test(a_row_ends_with_its_answer_and_belongs_to_one_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
