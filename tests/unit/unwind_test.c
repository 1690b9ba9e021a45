/* Stacks of x86-64, and what all processors share: tables, files and limits. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/elf/rule_file.h"
#include "tests/unit/unwind_fixture.h"

enum {
    ROOT = 0x000,
    IN_ROOT = 0x005,
    MIDDLE = 0x040,
    IN_MIDDLE = 0x046,
    LEAF = 0x080,
    EXTRA = 0x100,
};

/* ROOT calls MIDDLE, which pushes rbx and calls LEAF, which sets up a frame pointer. */
static struct fixture *chain(void **state)
{
    struct fixture *f = fixture_for(state, RULE_MACHINE_AMD64);

    fixture_code(f, ROOT, "e8 0000003b f4");
    fixture_code(f, MIDDLE, "53 e8 0000003a 5b c3");
    fixture_code(f, LEAF, "55 48 89 e5 90 5d c3");
    FIXTURE_DESCRIBE(f, ROOT, 6, "\x07\x10");
    FIXTURE_DESCRIBE(f, MIDDLE, 8, "\x41\x0e\x10\x83\x02\x46\x0e\x08");
    FIXTURE_DESCRIBE(f, LEAF, 7, "\x41\x0e\x10\x86\x02\x43\x0d\x06\x42\x0c\x07\x08");
    fixture_put(f, 1032, AT(IN_MIDDLE));
    fixture_put(f, 1048, AT(IN_ROOT));
    f->registers.values[AMD64_FP] = STACK(1024);
    return f;
}

static void assert_chain_from(struct fixture *f, uint64_t pc, size_t sp_offset)
{
    fixture_unwind(f, pc, sp_offset);
    ASSERT_STACK(f, UNWIND_WHOLE, pc, AT(IN_MIDDLE), AT(IN_ROOT));
}

static void every_kind_of_table_holds_at_every_instruction(void **state)
{
    for (unsigned table = TABLE_EH_FRAME; table < TABLE_NONE; table++) {
        struct fixture *f = chain(state);
        f->table = (enum fixture_table)table;
        assert_chain_from(f, AT(LEAF), 1032);
        assert_chain_from(f, AT(LEAF + 1), 1024);
        assert_chain_from(f, AT(LEAF + 4), 1000);
        assert_chain_from(f, AT(LEAF + 6), 1032);
        assert_false(f->frames[0].returns);
        assert_true(f->frames[1].returns);
        assert_ptr_equal(f->frames[2].handle, f);
        assert_int_equal(f->files_opened, 1);
    }
}

static void a_popped_frame_pointer_still_serves_the_caller(void **state)
{
    struct fixture *f = chain(state);

    fixture_code(f, EXTRA, "e8 ffffff7b");
    FIXTURE_DESCRIBE(f, EXTRA, 5, "\x0c\x06\x10"); /* ends with its call; based on rbp */
    fixture_put(f, 512, AT(EXTRA + 5));
    fixture_unwind(f, AT(LEAF + 6), 512);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF + 6), AT(EXTRA + 5), AT(IN_MIDDLE), AT(IN_ROOT));
}

static void expressions_describe_stubs_and_realigned_stacks(void **state)
{
    struct fixture *f = chain(state);

    /* rsp + 8 + ((rip & 15) >= 11) * 8, and the word at rbp - 8 */
    FIXTURE_DESCRIBE(f, EXTRA, 16, "\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22");
    FIXTURE_DESCRIBE(f, EXTRA + 16, 16, "\x0f\x03\x76\x78\x06");
    f->registers.values[AMD64_FP] = STACK(512);
    assert_chain_from(f, AT(EXTRA + 6), 1032);
    assert_chain_from(f, AT(EXTRA + 11), 1024);
    fixture_put(f, 504, STACK(1040));
    assert_chain_from(f, AT(EXTRA + 16), 448);
}

static void an_early_return_leaves_the_later_rules_as_they_were(void **state)
{
    struct fixture *f = chain(state);

    /* Frames of 16, 24, 8 and then again 24 and 16 bytes, through two remembered states. */
    FIXTURE_DESCRIBE(f, EXTRA, 5, "\x0e\x10\x41\x0a\x0e\x18\x41\x0a\x0e\x08\x41\x0b\x41\x0b");
    assert_chain_from(f, AT(EXTRA), 1024);
    assert_chain_from(f, AT(EXTRA + 1), 1016);
    assert_chain_from(f, AT(EXTRA + 2), 1032);
    assert_chain_from(f, AT(EXTRA + 3), 1016);
    assert_chain_from(f, AT(EXTRA + 4), 1024);
}

static void a_remembered_offset_outlasts_those_that_follow_it(void **state)
{
    struct fixture *f = chain(state);

    /* Frames of 32 and 16 bytes; that one is remembered, and back after 40 and 8. Then 24. */
    FIXTURE_DESCRIBE(f, EXTRA, 6,
                     "\x0e\x20\x41\x0e\x10\x41\x0a\x0e\x28\x41\x0e\x08\x41\x0b\x41\x0e\x18");
    assert_chain_from(f, AT(EXTRA + 5), 1016);
    assert_chain_from(f, AT(EXTRA + 4), 1024);
    assert_chain_from(f, AT(EXTRA + 3), 1032);
    assert_chain_from(f, AT(EXTRA + 2), 1000);
    assert_chain_from(f, AT(EXTRA + 1), 1024);
    assert_chain_from(f, AT(EXTRA), 1008);
}

static void put_signal_frame(struct fixture *f, uint64_t interrupted_sp)
{
    fixture_code(f, EXTRA, "48 c7 c0 0000000f 0f 05");
    fixture_put(f, 0, AT(EXTRA));
    fixture_put(f, 8 + 40 + 15 * 8, interrupted_sp);
    fixture_put(f, 8 + 40 + 16 * 8, AT(LEAF));
}

static void a_signal_frame_leads_to_the_interrupted_instruction(void **state)
{
    struct fixture *f = chain(state);

    put_signal_frame(f, STACK(1032));
    fixture_unwind(f, AT(LEAF), 0);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(EXTRA), AT(LEAF), AT(IN_MIDDLE), AT(IN_ROOT));
    assert_false(f->frames[1].returns);
    assert_false(f->frames[2].returns);
    fixture_unwind(f, AT(EXTRA + 7), 8);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(EXTRA + 7), AT(LEAF), AT(IN_MIDDLE), AT(IN_ROOT));
}

static void a_signal_return_is_known_despite_a_table_that_calls_it_a_function(void **state)
{
    struct fixture *f = chain(state);

    put_signal_frame(f, STACK(1032));
    FIXTURE_DESCRIBE(f, EXTRA, 9, "");
    fixture_unwind(f, AT(EXTRA + 7), 8);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(EXTRA + 7), AT(LEAF), AT(IN_MIDDLE), AT(IN_ROOT));
}

static void a_signal_frame_that_points_at_itself_ends(void **state)
{
    struct fixture *f = chain(state);

    put_signal_frame(f, STACK(0));
    fixture_unwind(f, AT(LEAF), 0);
    ASSERT_STACK(f, UNWIND_CUT_STACK, AT(LEAF), AT(EXTRA), AT(LEAF));
}

static void each_cut_has_its_reason(void **state)
{
    struct fixture *f = chain(state);

    f->stack_size = 1055;
    fixture_unwind(f, AT(LEAF), 1032);
    ASSERT_STACK(f, UNWIND_CUT_STACK, AT(LEAF), AT(IN_MIDDLE));

    f->stack_size = FIXTURE_STACK_BYTES;
    fixture_put(f, 1048, AT(LEAF)); /* code, but after no call */
    fixture_unwind(f, AT(LEAF), 1032);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(LEAF), AT(IN_MIDDLE));

    for (size_t offset = 0; offset < FIXTURE_STACK_BYTES; offset += 8)
        fixture_put(f, offset, AT(IN_MIDDLE));
    fixture_unwind(f, AT(LEAF), 0);
    assert_int_equal(f->result.count, COUNT_OF(f->frames));
    assert_int_equal(f->result.end, UNWIND_CUT_DEPTH);

    fixture_unwind(f, 0x1234, 0);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, 0x1234);
    assert_null(f->frames[0].handle);
}

static void without_tables_the_frame_pointer_and_the_top_word_serve(void **state)
{
    struct fixture *f = chain(state);

    f->functions.count = 2;
    assert_chain_from(f, AT(LEAF), 1032);
    assert_chain_from(f, AT(LEAF + 1), 1024);
    assert_chain_from(f, AT(LEAF + 4), 992);
    assert_chain_from(f, FIXTURE_JIT_AT, 992);

    f = chain(state);
    f->functions.count = 2;
    fixture_code(f, LEAF, "90 90 90 90 90 90 c3");
    f->registers.values[AMD64_FP] = STACK(1040); /* would pass over MIDDLE */
    assert_chain_from(f, AT(LEAF + 2), 1032);
}

static void a_frame_pointer_is_not_believed_without_a_fitting_call(void **state)
{
    struct fixture *f = chain(state);

    f->functions.count = 2;
    fixture_code(f, EXTRA, "e8 00000100");
    fixture_put(f, 1032, AT(MIDDLE + 1));
    fixture_unwind(f, AT(LEAF + 4), 992);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(LEAF + 4));
    fixture_put(f, 1032, AT(EXTRA + 5));
    fixture_unwind(f, AT(LEAF + 4), 992);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(LEAF + 4));
}

static void the_loaders_entry_is_a_root_without_a_table(void **state)
{
    struct fixture *f = chain(state);

    f->entry_place = EXTRA;
    fixture_code(f, EXTRA, "48 89 e7 e8 ffffff78");
    fixture_put(f, 0, AT(EXTRA + 8));
    fixture_unwind(f, AT(LEAF), 0);
    ASSERT_STACK(f, UNWIND_WHOLE, AT(LEAF), AT(EXTRA + 8));
}

static void instructions_that_would_exhaust_memory_are_refused(void **state)
{
    struct fixture *f = chain(state);

    FIXTURE_DESCRIBE(f, EXTRA, 16, "\x05\xff\xff\xff\x03\x01"); /* register 8388607 */
    f->registers.values[AMD64_FP] = 0;
    fixture_put(f, 0, AT(IN_MIDDLE));
    fixture_unwind(f, AT(EXTRA + 2), 0);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(EXTRA + 2));
}

static void a_file_that_is_refused_is_asked_for_again(void **state)
{
    struct fixture *f = chain(state);

    f->refuses_file = true;
    fixture_unwind(f, AT(LEAF + 4), 1000);
    ASSERT_STACK(f, UNWIND_CUT_NO_RULE, AT(LEAF + 4));
    f->refuses_file = false;
    for (int i = 0; i < 100; i++)
        fixture_unwind(f, AT(LEAF + 4), 1000);
    assert_chain_from(f, AT(LEAF + 4), 1000);
    assert_int_equal(f->files_opened, 2);
}

static size_t count_descriptors(void)
{
    DIR *dir = opendir("/proc/self/fd");
    size_t count = 0;

    while (dir && readdir(dir))
        count++;
    if (dir)
        closedir(dir);
    return count;
}

static void descriptors_are_bounded_and_given_back(void **state)
{
    struct fixture *f = chain(state);
    const size_t before = count_descriptors() + 1; /* the fixture's own */

    for (int i = 0; i < 500; i++) {
        f->binary++;
        assert_chain_from(f, AT(LEAF), 1032);
    }
    assert_in_range(count_descriptors(), before + 1, before + 32);
    for (uint32_t binary = 1; binary <= f->binary; binary++)
        unwind_forget_binary(f->unwinder, binary);
    assert_int_equal(count_descriptors(), before);
}

static void assert_sound(struct fixture *f)
{
    fixture_unwind(f, AT(LEAF + 4), 1000);
    assert_in_range(f->result.count, 1, 3);
    assert_int_equal(f->frames[0].address, AT(LEAF + 4));
}

static void no_damage_to_a_file_does_harm(void **state)
{
    static const uint8_t flips[] = { 0x01, 0x10, 0x80, 0xff };

    for (unsigned table = TABLE_EH_FRAME; table < TABLE_NONE; table++) {
        struct fixture *f = chain(state);
        struct buffer file = { 0 };
        f->table = (enum fixture_table)table;
        fixture_encode(f, &file);
        for (size_t at = 0; at < file.size; at = at == 0x220 ? 0x800 : at + 1) { /* not the code */
            fixture_install(f, file.bytes, at);
            assert_sound(f);
            for (size_t i = 0; i < COUNT_OF(flips); i++) {
                file.bytes[at] ^= flips[i];
                fixture_install(f, file.bytes, file.size);
                assert_sound(f);
                file.bytes[at] ^= flips[i];
            }
        }
        buffer_deinit(&file);
    }
}

static void a_file_may_shrink_while_it_is_open(void **state)
{
    struct fixture *f = chain(state);

    fixture_unwind(f, AT(0x800), 0); /* opens it, but lies outside the code */
    assert_int_equal(ftruncate(f->fd, 0), 0);
    assert_sound(f);
}

/* Leaves the fixture stripped, with its rule file at `path`. */
static struct fixture *write_rule_file(void **state, enum fixture_table table, const char *dir,
                                       char *path)
{
    struct fixture *f = chain(state);
    struct error err;

    f->table = table;
    assert_chain_from(f, AT(LEAF), 1032);
    assert_int_equal(rule_file_write(f->fd, &f->identity, "/nonexistent", &err), -1);
    assert_int_equal(rule_file_write(f->fd, &f->identity, dir, &err), 1);
    (void)snprintf(path, PATH_MAX, "%s/%s.unwind", dir, identity_hex(&f->identity).text);
    f = chain(state);
    f->table = TABLE_NONE;
    f->rule_dir = dir;
    return f;
}

static void a_rule_file_stands_in_for_a_stripped_table(void **state)
{
    char dir[] = "/tmp/pi-rules-XXXXXX";
    char path[PATH_MAX];
    struct error err;

    assert_non_null(mkdtemp(dir));
    struct fixture *f = write_rule_file(state, TABLE_DEBUG_FRAME_COMPRESSED, dir, path);
    assert_chain_from(f, AT(LEAF + 4), 1000);
    assert_int_equal(rule_file_write(f->fd, &f->identity, dir, &err), 0);

    f->binary++;
    f->identity.bytes[0]++;
    fixture_unwind(f, AT(LEAF + 4), 1000);
    assert_int_equal(f->result.end, UNWIND_CUT_NO_RULE);
    assert_int_equal(f->warnings, 0);

    f = write_rule_file(state, TABLE_DEBUG_FRAME, dir, path);
    FILE *file = fopen(path, "r+");
    assert_non_null(file);
    assert_int_equal(fseek(file, -6, SEEK_END), 0);
    assert_int_equal(fputc(0x55, file), 0x55);
    assert_int_equal(fclose(file), 0);
    fixture_unwind(f, AT(LEAF + 4), 1000);
    assert_int_equal(f->result.end, UNWIND_CUT_NO_RULE);
    assert_int_equal(f->warnings, 1);
    unlink(path);
    assert_int_equal(rmdir(dir), 0);
}

static void the_kernels_register_sets_are_told_apart(void **state)
{
    const uint64_t wide = PERF_SAMPLE_REGS_ABI_64;
    const uint64_t narrow = PERF_SAMPLE_REGS_ABI_32;
    uint64_t words[34];
    struct unwind_registers got;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = 2 * i;
    assert_false(unwind_registers_from_perf_of(RULE_MACHINE_AMD64, 0, words, 0, &got));
    assert_true(unwind_registers_from_perf_of(RULE_MACHINE_AMD64, wide, words, 17, &got));
    assert_true(got.pc == 16 && got.sp == 14 && got.values[3] == 2 && got.values[15] == 32);
    assert_true(unwind_registers_from_perf_of(RULE_MACHINE_AMD64, narrow, words, 17, &got));
    assert_int_equal(got.machine, RULE_MACHINE_NONE);
    assert_true(unwind_registers_from_perf_of(RULE_MACHINE_ARM64, narrow, words, 33, &got));
    assert_true(got.machine == RULE_MACHINE_ARM && got.pc == 64 && got.sp == 26);
    assert_true(unwind_registers_from_perf_of(RULE_MACHINE_ARM, narrow, words, 16, &got));
    assert_true(got.pc == 30 && got.values[ARM_LR] == 28);
    assert_true(unwind_registers_from_prstatus(words, sizeof(words), &got));
    assert_true(got.machine == RULE_MACHINE_ARM64 && got.pc == 64 && got.sp == 62);
    assert_true(unwind_registers_from_prstatus(words, 27 * sizeof(words[0]), &got));
    assert_true(got.pc == 32 && got.sp == 38 && got.values[AMD64_FP] == 8);
    assert_false(unwind_registers_from_prstatus(words, 100, &got));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_kind_of_table_holds_at_every_instruction),
        FIXTURE_TEST(a_popped_frame_pointer_still_serves_the_caller),
        FIXTURE_TEST(expressions_describe_stubs_and_realigned_stacks),
        FIXTURE_TEST(an_early_return_leaves_the_later_rules_as_they_were),
        FIXTURE_TEST(a_remembered_offset_outlasts_those_that_follow_it),
        FIXTURE_TEST(a_signal_frame_leads_to_the_interrupted_instruction),
        FIXTURE_TEST(a_signal_return_is_known_despite_a_table_that_calls_it_a_function),
        FIXTURE_TEST(a_signal_frame_that_points_at_itself_ends),
        FIXTURE_TEST(each_cut_has_its_reason),
        FIXTURE_TEST(without_tables_the_frame_pointer_and_the_top_word_serve),
        FIXTURE_TEST(a_frame_pointer_is_not_believed_without_a_fitting_call),
        FIXTURE_TEST(the_loaders_entry_is_a_root_without_a_table),
        FIXTURE_TEST(instructions_that_would_exhaust_memory_are_refused),
        FIXTURE_TEST(a_file_that_is_refused_is_asked_for_again),
        FIXTURE_TEST(descriptors_are_bounded_and_given_back),
        FIXTURE_TEST(no_damage_to_a_file_does_harm),
        FIXTURE_TEST(a_file_may_shrink_while_it_is_open),
        FIXTURE_TEST(a_rule_file_stands_in_for_a_stripped_table),
        FIXTURE_TEST(the_kernels_register_sets_are_told_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
