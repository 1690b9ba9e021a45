/* Stacks of ARM, Thumb and arm64 code, on any PC. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"
#include "tests/unit/unwind_fixture.h"

enum {
    THUMB = 1,
    ROOT = 0x000,
    IN_ROOT = 0x004,
    OUTER = 0x040,
    IN_OUTER = 0x048,
    INNER = 0x080,
    IN_INNER = 0x08c,
    LEAF = 0x0c0,
    EXTRA = 0x100,
    TABLES = 0x300,
};

/* The end of clone calls OUTER in Thumb, that INNER in ARM, and that LEAF in Thumb. */
static struct fixture *mixed_chain(void **state)
{
    struct fixture *f = fixture_for(state, RULE_MACHINE_ARM);

    f->table = TABLE_NONE;
    fixture_code(f, ROOT, "bf00 47e0 f04f 0701 df00");
    /* push {r4, lr}; sub sp, #8; blx INNER; add sp, #8; pop {r4, pc} */
    fixture_code(f, OUTER, "b510 b082 f000 e81c b002 bd10");
    /* push {r4, lr}; vpush {d8}; blx LEAF; vpop {d8}; pop {r4, pc} */
    fixture_code(f, INNER, "e92d4010 ed2d8b02 fa00000c ecbd8b02 e8bd8010");
    /* subs r0, #1; bne LEAF; bx lr */
    fixture_code(f, LEAF, "3801 d1fd 4770");
    fixture_put(f, 1036, AT(IN_OUTER + THUMB));
    fixture_put(f, 1052, AT(IN_ROOT + THUMB));
    f->registers.values[ARM_LR] = AT(IN_INNER);
    return f;
}

static void assert_called_by_inner(struct fixture *f, uint64_t pc, size_t sp_offset)
{
    fixture_unwind(f, pc, sp_offset);
    ASSERT_STACK(f, UNWIND_WHOLE, pc, AT(IN_INNER), AT(IN_OUTER), AT(IN_ROOT));
}

static void assert_every_instruction_of_inner(struct fixture *f)
{
    static const size_t sp_offsets[] = { 1040, 1032, 1024, 1024, 1032 };

    for (size_t i = 0; i < COUNT_OF(sp_offsets); i++) {
        f->registers.values[ARM_LR] = i < 3 ? AT(IN_OUTER + THUMB) : AT(IN_INNER);
        fixture_put(f, 1036, i == 0 ? 0 : AT(IN_OUTER + THUMB));
        fixture_unwind(f, AT(INNER + 4 * i), sp_offsets[i]);
        ASSERT_STACK(f, UNWIND_WHOLE, AT(INNER + 4 * i), AT(IN_OUTER), AT(IN_ROOT));
    }
}

static void mixed_code_needs_no_tables(void **state)
{
    struct fixture *f = mixed_chain(state);

    for (uint32_t place = LEAF; place < LEAF + 6; place += 2)
        assert_called_by_inner(f, AT(place), 1024);
    assert_every_instruction_of_inner(f);
}

static void exidx_is_not_applied_in_prologues_and_epilogues(void **state)
{
    struct fixture *f = mixed_chain(state);

    fixture_exidx(f, ROOT, 1);
    fixture_exidx(f, OUTER, 0x8001a8b0);
    fixture_exidx(f, INNER, 0x80c980a8);
    fixture_exidx(f, LEAF, 0x80b0b0b0);
    assert_called_by_inner(f, AT(LEAF), 1024);
    assert_every_instruction_of_inner(f);
}

static void extab_entries_of_each_model_are_read(void **state)
{
    /* The long compact model, and that of C++: pop {d8}; pop {r4, lr} */
    static const char *const entries[] = { "8101c980 8401b0b0", "00000000 01c98084 01b0b0b0" };

    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        struct fixture *f = mixed_chain(state);
        fixture_code(f, INNER, "e7f000f0 e7f000f0 fa00000c e7f000f0 e7f000f0"); /* no trace */
        fixture_code(f, TABLES, entries[i]);
        fixture_exidx(f, INNER, TABLES);
        fixture_exidx(f, LEAF, 1);
        assert_called_by_inner(f, AT(LEAF), 1024);
    }
}

static void a_function_that_never_returns_is_read_from_its_prologue(void **state)
{
    struct fixture *f = mixed_chain(state);

    fixture_code(f, IN_OUTER, "e7fc"); /* back to the call */
    assert_called_by_inner(f, AT(LEAF), 1024);
}

static void half_an_instruction_is_not_taken_for_a_prologue(void **state)
{
    struct fixture *f = mixed_chain(state);

    /* push {r4, lr}; mla, whose second half reads as a push; an endless loop */
    fixture_code(f, EXTRA, "b510 fb06 b505 e7fe");
    f->registers.values[ARM_LR] = 0;
    fixture_put(f, 1020, AT(IN_INNER));
    assert_called_by_inner(f, AT(EXTRA + 6), 1016);
}

static void what_follows_a_last_call_is_not_taken_for_an_epilogue(void **state)
{
    /* Another function, and a constant that the first instruction loads. */
    static const char *const codes[] = { "de00 de00 f000 e81c b510 bd10",
                                         "4801 de00 f000 e81c 0000bd10" };

    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        struct fixture *f = mixed_chain(state);
        fixture_code(f, OUTER, codes[i]);
        fixture_put(f, 1044, AT(IN_ROOT + THUMB));
        fixture_unwind(f, AT(LEAF), 1024);
        ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(LEAF), AT(IN_INNER), AT(IN_OUTER));
    }
}

static void the_link_register_counts_only_if_its_call_leads_here(void **state)
{
    struct fixture *f = mixed_chain(state);

    fixture_code(f, LEAF, "3801 e7fd"); /* an endless loop */
    fixture_code(f, EXTRA, "3801 e7fd");
    assert_called_by_inner(f, AT(LEAF + 2), 1024);
    fixture_unwind(f, AT(EXTRA + 2), 1024);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(EXTRA + 2));
}

static void a_stub_is_passed_through(void **state)
{
    struct fixture *f = mixed_chain(state);

    fixture_code(f, EXTRA, "4778 e7fd e28fc600 e28cca0b e5bcf084");
    for (uint32_t place = EXTRA; place < EXTRA + 16; place += 4)
        assert_called_by_inner(f, AT(place), 1024);
}

static void a_jump_into_unrolled_code_is_followed(void **state)
{
    struct fixture *f = mixed_chain(state);

    /* and r3, r2, #56; add pc, pc, r3; nop; bx lr */
    fixture_code(f, EXTRA, "e2023038 e08ff003 e320f000 e12fff1e");
    assert_called_by_inner(f, AT(EXTRA), 1024);
}

static void a_conditional_epilogue_is_one_of_two_paths(void **state)
{
    struct fixture *f = mixed_chain(state);

    /* ite eq; addeq sp, #8; addne sp, #8; pop {r4, pc} */
    fixture_code(f, EXTRA, "bf0c b002 b002 bd10");
    fixture_put(f, 1020, AT(IN_INNER));
    assert_called_by_inner(f, AT(EXTRA), 1008);
}

static void the_code_at_the_entry_point_is_a_root(void **state)
{
    struct fixture *f = mixed_chain(state);

    f->entry_place = EXTRA + THUMB;
    fixture_code(f, EXTRA, "f04f 0e00 f7ff ffdc de00");
    f->registers.values[ARM_LR] = AT(EXTRA + 8 + THUMB);
    fixture_unwind(f, AT(LEAF), 1024);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(EXTRA + 8));
}

static void both_arm_signal_frames_are_known(void **state)
{
    static const struct {
        const char *code;
        uint32_t thumb;
        size_t registers;
    } kinds[] = { { "f04f 0777 df00", THUMB, 32 }, { "e3a070ad ef000000", 0, 160 } };

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct fixture *f = mixed_chain(state);
        fixture_code(f, EXTRA, kinds[i].code);
        f->registers.values[ARM_LR] = AT(EXTRA + kinds[i].thumb);
        fixture_put(f, kinds[i].registers + 52, STACK(1024));
        fixture_put(f, kinds[i].registers + 56, AT(IN_INNER));
        fixture_put(f, kinds[i].registers + 60, AT(LEAF + 2));
        fixture_unwind(f, AT(LEAF), 0);
        ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(EXTRA), AT(LEAF + 2), AT(IN_INNER), AT(IN_OUTER),
                     AT(IN_ROOT));
    }
}

/* ROOT calls INNER, which signs and saves the link register and calls LEAF. */
static struct fixture *arm64_chain(void **state, enum fixture_table table)
{
    struct fixture *f = fixture_for(state, RULE_MACHINE_ARM64);

    f->table = table;
    fixture_code(f, ROOT, "d63f0020 d2800ba8 d4000001");
    /* paciasp; stp x29, x30, [sp, #-32]!; bl LEAF; ldp x29, x30, [sp], #32; retaa */
    fixture_code(f, INNER, "d503233f a9be7bfd 9400000e a8c27bfd d65f0bff");
    fixture_code(f, LEAF, "f1000400 54ffffe1 d65f03c0");
    FIXTURE_DESCRIBE(f, INNER, 20, "\x44\x2d\x44\x0e\x20\x9d\x04\x9e\x03\x48\xde\xdd\x0e\x00");
    FIXTURE_DESCRIBE(f, LEAF, 12, "");
    fixture_put(f, 1032, AT(IN_ROOT));
    f->registers.values[ARM64_LR] = AT(IN_INNER);
    return f;
}

static void authentication_bits_are_removed(void **state)
{
    /* With 48 and with 39 bits of address. */
    static const uint64_t signatures[] = { UINT64_C(0x5d) << 48, UINT64_C(0x2b7f8) << 36 };

    for (size_t i = 0; i < 2 * COUNT_OF(signatures); i++) {
        struct fixture *f = arm64_chain(state, i % 2 ? TABLE_NONE : TABLE_EH_FRAME);
        fixture_put(f, 1032, AT(IN_ROOT) | signatures[i / 2]);
        fixture_unwind(f, AT(LEAF), 1024);
        ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(IN_INNER), AT(IN_ROOT));
        f->registers.values[ARM64_LR] = AT(IN_ROOT) | signatures[i / 2];
        fixture_unwind(f, AT(INNER + 4), 1056);
        ASSERT_STACK(f, UNWIND_WHOLE, AT(INNER + 4), AT(IN_ROOT));
    }
}

static void arm64_stubs_and_signal_frames_need_no_tables(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_EH_FRAME);

    fixture_code(f, EXTRA, "90000110 f9400211 91000210 d61f0220");
    fixture_code(f, TABLES, "d2801168 d4000001");
    f->registers.values[ARM64_LR] = AT(TABLES);
    fixture_put(f, 312 + 30 * 8, AT(IN_INNER));
    fixture_put(f, 312 + 31 * 8, STACK(1024));
    fixture_put(f, 312 + 32 * 8, AT(EXTRA + 4));
    fixture_unwind(f, AT(LEAF), 0);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(TABLES), AT(EXTRA + 4), AT(IN_INNER), AT(IN_ROOT));
}

static void the_lazy_binders_frame_includes_what_its_stub_pushed(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_EH_FRAME);

    /* nop; stp x8, x9, [sp, #-208]!; stp, described as glibc does: x30 lies above the frame. */
    fixture_code(f, EXTRA, "d503201f a9b327e8 a9011fe6");
    FIXTURE_DESCRIBE(f, EXTRA, 12, "\x44\x11\x1e\x7f\x44\x0e\xd0\x01");
    fixture_put(f, 1016, AT(IN_INNER));
    for (uint32_t step = 0; step < 12; step += 4) {
        fixture_unwind(f, AT(EXTRA + step), step < 8 ? 1008 : 800);
        ASSERT_STACK(f, UNWIND_WHOLE, AT(EXTRA + step), AT(IN_INNER), AT(IN_ROOT));
    }
}

static void a_floating_point_trap_at_a_push_cuts_the_stack(void **state)
{
    static const char *const pushes[] = { "ed2d8b02 e320f000", "ed2d 8b02 bf00" };

    for (size_t i = 0; i < COUNT_OF(pushes); i++) {
        struct fixture *f = fixture_for(state, RULE_MACHINE_ARM);
        fixture_code(f, INNER, pushes[i]);
        FIXTURE_DESCRIBE(f, INNER, 8,
                         "\x07\x0e"); /* a root, so that any step gives a whole stack */
        fixture_unwind(f, AT(INNER + 4), 0);
        ASSERT_STACK(f, UNWIND_WHOLE, AT(INNER + 4));
        f->in_kernel = true;
        fixture_unwind(f, AT(INNER + 4), 0);
        ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(INNER + 4));
    }
}

static void a_prologue_may_save_the_link_after_making_room(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_NONE);

    /* sub sp, sp, #32; str x30, [sp, #8]; bl LEAF; back to the call */
    fixture_code(f, INNER, "d10083ff f90007fe 9400000e 17ffffff");
    fixture_unwind(f, AT(LEAF), 1024);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(IN_INNER), AT(IN_ROOT));
}

static void a_tail_call_may_save_the_link_elsewhere(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_NONE);

    /* ldp x29, x30, [sp], #32; then sub sp; str x30, [sp]; ldr x30, [sp]; add sp; ret */
    fixture_code(f, EXTRA, "a8c27bfd 14000001 d10043ff f90003fe f94003fe 910043ff d65f03c0");
    fixture_unwind(f, AT(EXTRA), 1024);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(EXTRA), AT(IN_ROOT));
}

static void a_table_that_forgets_the_stubs_push_gives_no_repeat(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_EH_FRAME);

    FIXTURE_DESCRIBE(f, EXTRA, 8, "\x11\x1e\x7f"); /* the link at 8 above the frame */
    fixture_put(f, 1016, AT(IN_INNER));
    fixture_unwind(f, AT(EXTRA), 1008);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(EXTRA), AT(IN_INNER), AT(IN_ROOT));
}

static void an_entry_function_without_an_end_gives_no_repeats(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_EH_FRAME);

    fixture_code(f, EXTRA, "97fffff0 d4200000");
    FIXTURE_DESCRIBE(f, EXTRA, 8, ""); /* claims that the link register still holds */
    f->registers.values[ARM64_LR] = AT(EXTRA + 4);
    fixture_unwind(f, AT(LEAF), 1024);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(LEAF), AT(EXTRA + 4));

    f->entry_place = EXTRA; /* as in the dynamic loader */
    file_close(&f->fd);
    fixture_unwind(f, AT(LEAF), 1024);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(EXTRA + 4));
}

static void generated_code_is_left_through_its_frame_record(void **state)
{
    struct fixture *f = arm64_chain(state, TABLE_EH_FRAME);

    f->registers.values[ARM64_FP] = STACK(512);
    f->registers.values[ARM64_LR] = 0;
    fixture_put(f, 512, STACK(1024));
    fixture_put(f, 520, AT(IN_INNER));
    fixture_unwind(f, FIXTURE_JIT_AT, 496);
    ASSERT_STACK(f, UNWIND_WHOLE, FIXTURE_JIT_AT, AT(IN_INNER), AT(IN_ROOT));

    fixture_put(f, 512, STACK(512)); /* a loop */
    fixture_put(f, 520, FIXTURE_JIT_AT + 8);
    fixture_unwind(f, FIXTURE_JIT_AT, 496);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, FIXTURE_JIT_AT, FIXTURE_JIT_AT + 8);
}

static void random_code_and_tables_do_no_harm(void **state)
{
    uint32_t seed = 1;

    for (unsigned round = 0; round < 30; round++) {
        struct fixture *f = fixture_for(state, (enum rule_machine)(RULE_MACHINE_AMD64 + round % 3));
        f->table = TABLE_NONE;
        for (uint32_t i = 0; i < FIXTURE_CODE_BYTES; i++) {
            seed = seed * 1664525 + 1013904223;
            f->code[i] = (uint8_t)(seed >> 24);
            fixture_put(f, (size_t)i % 256 * 8, AT(seed >> 22));
            if (i % 64 == 0 && round % 2)
                fixture_exidx(f, i, seed & 0x100 ? 0x80000000 | seed >> 8 : seed >> 22);
        }
        for (uint32_t place = 0; place < FIXTURE_CODE_BYTES; place += 2) {
            fixture_unwind(f, AT(place), 0);
            assert_int_equal(f->frames[0].address, AT(place));
            assert_in_range(f->result.count, 1, COUNT_OF(f->frames));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(mixed_code_needs_no_tables),
        FIXTURE_TEST(exidx_is_not_applied_in_prologues_and_epilogues),
        FIXTURE_TEST(extab_entries_of_each_model_are_read),
        FIXTURE_TEST(a_function_that_never_returns_is_read_from_its_prologue),
        FIXTURE_TEST(half_an_instruction_is_not_taken_for_a_prologue),
        FIXTURE_TEST(what_follows_a_last_call_is_not_taken_for_an_epilogue),
        FIXTURE_TEST(the_link_register_counts_only_if_its_call_leads_here),
        FIXTURE_TEST(a_stub_is_passed_through),
        FIXTURE_TEST(a_jump_into_unrolled_code_is_followed),
        FIXTURE_TEST(a_conditional_epilogue_is_one_of_two_paths),
        FIXTURE_TEST(the_code_at_the_entry_point_is_a_root),
        FIXTURE_TEST(both_arm_signal_frames_are_known),
        FIXTURE_TEST(authentication_bits_are_removed),
        FIXTURE_TEST(the_lazy_binders_frame_includes_what_its_stub_pushed),
        FIXTURE_TEST(a_floating_point_trap_at_a_push_cuts_the_stack),
        FIXTURE_TEST(arm64_stubs_and_signal_frames_need_no_tables),
        FIXTURE_TEST(a_prologue_may_save_the_link_after_making_room),
        FIXTURE_TEST(a_tail_call_may_save_the_link_elsewhere),
        FIXTURE_TEST(a_table_that_forgets_the_stubs_push_gives_no_repeat),
        FIXTURE_TEST(an_entry_function_without_an_end_gives_no_repeats),
        FIXTURE_TEST(generated_code_is_left_through_its_frame_record),
        FIXTURE_TEST(random_code_and_tables_do_no_harm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
