/* The parts of the analyzer's model that only the screens use; reports are tested end to end. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "analyzer/model/annotate.h"
#include "analyzer/model/call_tree.h"
#include "analyzer/model/samples.h"
#include "analyzer/model/summary.h"
#include "analyzer/model/timeline.h"
#include "analyzer/model/traces.h"
#include "base/clock.h"
#include "base/text.h"
#include "tests/unit/scene.h"

#define MS NS_PER_MS
#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-3)

static const char calls_script[] =
    "header|command|2|1\n"
    "run|0|30|0|app/1/main/1|app:main@3>app:parse@12\n"
    "run|30|20|0|app/1/main/1|app:main@3>app:parse@14>libc:memcpy\n"
    "run|50|40|0|app/1/main/1|app:main@4>app:walk@21>app:walk@21>libc:memcpy\n"
    "mark|20|first\n"
    "mark|20|second\n"
    "end|90|0";

/* Nothing was recorded from 2 s to 3 s. */
static const char system_script[] = "header|system|2|1\n"
                                    "run|0|1000|0|app/1/main/1|=app:parse\n"
                                    "run|500|1000|1|app/1/worker/2|=app:walk\n"
                                    "span|0|2000|0\n"
                                    "span|0|2000|1\n"
                                    "segment\n"
                                    "run|3000|1|1|app/1/main/1|=app:parse\n"
                                    "loss|3500|100|0|0|100\n"
                                    "span|3000|1000|0\n"
                                    "span|3000|1000|1\n"
                                    "end|4000|0";

static const struct filter everything = { 0 };
static char folder[] = "/tmp/pi-model-XXXXXX";
static const char *const file_names[] = { "a.dat", "a.dat.labels", "app.c" };

static int enter_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int leave_folder(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(file_names); i++)
        unlink(file_names[i]);
    return rmdir(folder);
}

static void save(const char *name, const void *bytes, size_t size)
{
    FILE *file = fopen(name, "w");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static size_t record(const char *script)
{
    struct buffer bytes = { 0 };

    scene_record(script, &bytes);
    save("a.dat", bytes.bytes, bytes.size);
    const size_t size = bytes.size;
    buffer_deinit(&bytes);
    return size;
}

static struct profile *load(const char *script)
{
    struct profile *profile = profile_open();
    struct error err;

    record(script);
    assert_int_equal(profile_load(profile, "a.dat", NULL, &err), 0);
    return profile;
}

static uint32_t function_named(const struct profile *profile, const char *name)
{
    for (uint32_t id = 0; id < profile_count(profile, BY_FUNCTION); id++) {
        if (strcmp(profile_function(profile, id)->name, name) == 0)
            return id;
    }
    fail_msg("there is no function %s", name);
    return ID_NONE;
}

static uint64_t selected_samples(struct profile *profile, const struct filter *filter)
{
    struct selection *selection = selection_open(profile, filter);
    const uint64_t samples = selection_total(selection).samples;

    selection_close(selection);
    return samples;
}

static void timeline_stacks_layers_and_shows_gaps_and_losses(void **state)
{
    struct profile *profile = load(system_script);
    const uint32_t ids[] = { function_named(profile, "walk"), ID_IDLE };
    const struct timeline_request request = { 0, 4000 * MS, 4, false, BY_FUNCTION, ids, 2, 0 };
    struct timeline timeline;

    (void)state;
    assert_true(timeline_init(&timeline, profile, &everything, &request));
    assert_near(timeline_load(&timeline, 0, 0, 0), 0.25);
    assert_near(timeline_load(&timeline, 0, 0, 1), 0);
    assert_near(timeline_load(&timeline, 0, 0, 2), 0.5);
    assert_near(timeline_load(&timeline, 0, 1, 0), 0.25);
    assert_near(timeline.peak, 0.75);
    assert_memory_equal(timeline.flags, ((uint8_t[]){ 0, 0, TIMELINE_GAP, TIMELINE_LOSS }), 4);
    timeline_deinit(&timeline);
    profile_close(profile);
}

static void close_up_a_sample_is_a_block_in_its_cpus_lane(void **state)
{
    struct profile *profile = load(system_script);
    const struct timeline_request request = {
        3000 * MS, 3002 * MS, 8, true, BY_THREAD, NULL, 0, 0
    };
    struct timeline timeline;

    (void)state;
    assert_true(timeline_init(&timeline, profile, &everything, &request));
    assert_int_equal(timeline.lanes, 2);
    for (size_t column = 0; column < 8; column++) {
        assert_near(timeline_load(&timeline, 0, column, 0), 0);
        assert_near(timeline_load(&timeline, 1, column, 0), column < 4 ? 1 : 0);
    }
    timeline_deinit(&timeline);
    profile_close(profile);
}

static double load_through(struct profile *profile, const char *function, uint64_t from_ms,
                           size_t column)
{
    const struct timeline_request request = { .from_ns = from_ms * MS,
                                              .to_ns = (from_ms + 2000) * MS,
                                              .columns = 2,
                                              .key = BY_THREAD,
                                              .through = function_named(profile, function) };
    struct timeline timeline;

    assert_true(timeline_init(&timeline, profile, &everything, &request));
    const double load = timeline_load(&timeline, 0, column, 0);
    timeline_deinit(&timeline);
    return load;
}

static void counts_kept_by_column_serve_other_graphs_of_that_axis_only(void **state)
{
    struct profile *profile = load(system_script);

    (void)state;
    assert_near(load_through(profile, "parse", 0, 0), 0.5);
    assert_near(load_through(profile, "walk", 0, 0), 0.25);
    assert_near(load_through(profile, "walk", 0, 1), 0.25);
    assert_near(load_through(profile, "walk", 500, 0), 0.5);
    assert_near(load_through(profile, "parse", 500, 1), 0);
    profile_close(profile);
}

/* Long enough to be counted in parts, where the machine has the cores. */
static void a_long_recording_is_counted_exactly_from_both_sides(void **state)
{
    struct profile *profile = load("header|command|2|1\n"
                                   "run|0|200000|0|app/1/main/1|app:main>app:parse\n"
                                   "run|200000|200001|0|app/1/main/1|app:main>app:walk>libc:copy\n"
                                   "run|100000|300000|1|app/1/worker/2|app:work>libc:copy\n"
                                   "end|400001|0");
    const struct filter of_worker = { .globs[BY_THREAD] = "worker" };
    const struct filter in_copy = { .globs[BY_FUNCTION] = "copy" };
    const struct grouping by_thread = { { BY_THREAD }, 1 };
    const struct timeline_request request = { .to_ns = 400000 * MS,
                                              .columns = 5,
                                              .per_cpu = true,
                                              .key = BY_THREAD,
                                              .through = function_named(profile, "walk") };
    struct selection *selection = selection_open(profile, &in_copy);
    struct timeline timeline;
    struct groups groups;

    (void)state;
    assert_int_equal(selected_samples(profile, &of_worker), 300000);
    assert_true(groups_init(&groups, selection, &by_thread));
    assert_int_equal(groups.rows.items[0].self.samples, 300000);
    assert_int_equal(groups.rows.items[1].self.samples, 200001);

    assert_true(timeline_init(&timeline, profile, &everything, &request));
    for (size_t column = 0; column < request.columns; column++) {
        assert_near(timeline_load(&timeline, 0, column, 0),
                    ((double[]){ 0, 0, 0.5, 1, 1 })[column]);
        assert_near(timeline_load(&timeline, 1, column, 0), 0);
    }
    timeline_deinit(&timeline);
    groups_deinit(&groups);
    selection_close(selection);
    profile_close(profile);
}

static void checked_rows_filter_and_gaps_are_not_idle(void **state)
{
    struct profile *profile = load(system_script);
    struct id_set checked = { 0 };
    const struct filter filter = { .sets[BY_FUNCTION] = &checked };

    (void)state;
    assert_int_equal(selected_samples(profile, &everything), 2 * 3000 - 100);
    assert_int_equal(selected_samples(profile, &filter), 0);
    assert_true(id_set_put(&checked, function_named(profile, "parse"), true));
    assert_int_equal(selected_samples(profile, &filter), 1001);
    id_set_deinit(&checked);
    profile_close(profile);
}

/* Writes the tree as NAME TOTAL(CHILDREN). */
static void describe(char *out, size_t size, const struct profile *profile, struct call_tree *tree,
                     uint32_t parent)
{
    const struct tree_node before = tree->nodes.items[parent];
    uint64_t samples = before.self.samples;

    assert_int_equal(before.first_child, 0);
    assert_true(call_tree_grow(tree, parent));
    uint32_t at = tree->nodes.items[parent].first_child;
    assert_int_equal(tree_node_has_children(&before), at != 0);
    while (at != 0) {
        const struct tree_node node = tree->nodes.items[at];
        text_append(out, size, "%s %u(", profile_function(profile, node.function)->name,
                    (unsigned)node.total.samples);
        describe(out, size, profile, tree, at);
        text_append(out, size, ")");
        samples += node.total.samples;
        at = node.next_sibling;
    }
    assert_int_equal(samples, before.total.samples);
}

static void assert_tree(struct profile *profile, const struct filter *filter,
                        enum tree_direction direction, const char *expected)
{
    struct selection *selection = selection_open(profile, filter);
    struct call_tree tree;
    char text[512] = "";

    assert_true(call_tree_init(&tree, selection, direction));
    selection_close(selection);
    describe(text, sizeof text, profile, &tree, 0);
    assert_string_equal(text, expected);
    call_tree_deinit(&tree);
}

static void trees_run_both_ways_and_a_transform_can_be_undone(void **state)
{
    static const char whole[] = "main 90(parse 50(memcpy 20())walk 40(walk 40(memcpy 40())))";
    struct profile *profile = load(calls_script);
    struct filter filter = {
        .transforms = { { TRANSFORM_FOLD_RECURSION, 0, NULL },
                        { TRANSFORM_FOCUS, function_named(profile, "walk"), NULL } },
        .transform_count = 2,
    };

    (void)state;
    assert_tree(profile, &everything, TREE_TOP_DOWN, whole);
    assert_tree(profile, &everything, TREE_BOTTOM_UP,
                "memcpy 60(walk 40(walk 40(main 40()))parse 20(main 20()))parse 30(main 30())");
    assert_tree(profile, &filter, TREE_TOP_DOWN, "walk 40(memcpy 40())");
    filter.transform_count = 0;
    assert_tree(profile, &filter, TREE_TOP_DOWN, whole);
    profile_close(profile);
}

static void source_is_annotated_through_a_source_map(void **state)
{
    static const char source[] = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n\tx++;\r\n13\nmemcpy();\n";
    struct profile *profile = load(calls_script);
    struct selection *selection = selection_open(profile, &everything);
    const uint32_t parse = function_named(profile, "parse");
    struct annotation annotation;
    struct error err;

    (void)state;
    assert_true(annotation_init_source(&annotation, selection, parse));
    assert_int_equal(annotation.rows.count, 2);
    assert_non_null(strstr(annotation.note, "--source-map"));
    annotation_deinit(&annotation);

    save("app.c", source, strlen(source));
    assert_int_equal(profile_add_source_map(profile, "/build=.", &err), 0);
    assert_true(annotation_init_source(&annotation, selection, parse));
    const struct annotated_row *hottest = &annotation.rows.items[annotation.hottest];
    assert_string_equal(annotation.note, "");
    assert_string_equal(hottest->text, "        x++;");
    assert_int_equal(hottest->self.samples, 30);
    assert_int_equal(hottest[2].line, 14);
    assert_int_equal(hottest[2].self.samples, 0);
    assert_int_equal(hottest[2].total.samples, 20);
    annotation_deinit(&annotation);

    assert_true(annotation_init_code(&annotation, selection, function_named(profile, "walk")));
    assert_int_equal(annotation.rows.count, 1);
    assert_int_equal(annotation.rows.items[0].total.samples, 40);
    assert_string_not_equal(annotation.note, "");
    annotation_deinit(&annotation);
    selection_close(selection);
    profile_close(profile);
}

static void a_stream_can_be_queried_after_every_byte(void **state)
{
    struct profile *profile = profile_open();
    const struct filter busy = { .hide_idle = true };
    struct buffer bytes = { 0 };
    bool saw_a_part = false;
    struct error err;

    (void)state;
    scene_record(system_script, &bytes);
    assert_int_equal(selected_samples(profile, &busy), 0);
    assert_int_equal(profile_stream_begin(profile, "live.dat", &err), 0);
    for (size_t i = 0; i < bytes.size; i++) {
        assert_int_equal(profile_stream_feed(profile, &bytes.bytes[i], 1, &err), 0);
        saw_a_part |= selected_samples(profile, &busy) == 2000;
    }
    assert_int_equal(profile_stream_end(profile, &err), 0);
    assert_true(saw_a_part);
    assert_int_equal(selected_samples(profile, &busy), 2001);
    assert_int_equal(profile_totals(profile)->lost_samples, 100);
    buffer_deinit(&bytes);
    profile_close(profile);
}

static void labels_come_back_and_a_broken_file_is_left_alone(void **state)
{
    struct profile *profile = load(calls_script);
    struct error err;
    size_t count = 0;

    (void)state;
    assert_int_equal(profile_label_event(profile, 1, "Menu\topens", "slow", &err), 0);
    profile_close(profile);
    profile = load(calls_script);
    const struct event *events = profile_events(profile, &count);
    assert_int_equal(count, 2);
    assert_string_equal(events[0].label, "first");
    assert_string_equal(events[1].label, "Menu?opens");
    assert_string_equal(events[1].comment, "slow");
    profile_close(profile);

    save("a.dat.labels", "notes\n", 6);
    profile = load(calls_script);
    assert_int_equal(profile_label_event(profile, 0, "x", "", &err), -1);
    assert_non_null(strstr(err.message, "line 1"));
    assert_int_equal(unlink("a.dat.labels"), 0);
    profile_close(profile);
}

static void a_summary_is_right_for_short_and_long_files(void **state)
{
    struct buffer script = { 0 };
    struct summary summary;
    struct error err;
    char line[128] = "header|command|1|1\n";

    (void)state;
    record(system_script);
    assert_int_equal(summary_read(&summary, "a.dat", &err), 0);
    assert_int_equal(summary.samples, 2001);
    assert_string_equal(summary.device, "board");

    for (unsigned i = 0; i < 4000; i++) {
        buffer_put(&script, line, strlen(line));
        text_format(line, sizeof line, "run|%u|3|0|app/1/main/1|=app:f\nsegment\n", 3 * i);
    }
    buffer_put(&script, "end|12000|0", sizeof "end|12000|0");
    assert_true(record((const char *)script.bytes) > 512 << 10);
    assert_int_equal(summary_read(&summary, "a.dat", &err), 0);
    assert_int_equal(summary.samples, 3 * 3999);
    assert_int_equal(summary.duration_ns, 12000 * MS);
    assert_true(summary.complete);
    buffer_deinit(&script);
}

static uint32_t next_random(uint32_t *seed, uint32_t limit)
{
    *seed = *seed * 1103515245U + 12345U;
    return (*seed >> 8) % limit;
}

static void samples_sort_and_any_range_is_counted_right(void **state)
{
    struct sample_set set = { 0 };
    uint32_t seed = 1;

    (void)state;
    for (uint32_t i = 0; i < 5000; i++) {
        const uint64_t time_ns = i + next_random(&seed, i % 1000 < 900 ? 8 : 3000);
        const struct site site = { .thread = (uint32_t)time_ns % 7 };
        assert_true(sample_set_add(&set, time_ns, site, &time_ns));
        assert_true(i % 700 != 0 || sample_set_sort(&set));
    }
    assert_true(sample_set_sort(&set));
    for (size_t i = 1; i < set.times.count; i++) {
        assert_true(set.times.items[i - 1] <= set.times.items[i]);
        assert_int_equal(set.weights.items[i], set.times.items[i]);
        assert_int_equal(sample_set_site(&set, i).thread, set.times.items[i] % 7);
    }
    for (int round = 0; round < 200; round++) {
        const size_t first = next_random(&seed, 2500);
        const size_t end = first + next_random(&seed, 5001 - (uint32_t)first);
        uint32_t expected[7] = { 0 };
        for (size_t i = first; i < end; i++)
            expected[set.sides[SIDE_OWNER].ids.items[i]]++;
        assert_memory_equal(sample_side_count(&set.sides[SIDE_OWNER], first, end), expected,
                            sizeof expected);
    }
    sample_set_deinit(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timeline_stacks_layers_and_shows_gaps_and_losses),
        cmocka_unit_test(close_up_a_sample_is_a_block_in_its_cpus_lane),
        cmocka_unit_test(counts_kept_by_column_serve_other_graphs_of_that_axis_only),
        cmocka_unit_test(a_long_recording_is_counted_exactly_from_both_sides),
        cmocka_unit_test(checked_rows_filter_and_gaps_are_not_idle),
        cmocka_unit_test(trees_run_both_ways_and_a_transform_can_be_undone),
        cmocka_unit_test(source_is_annotated_through_a_source_map),
        cmocka_unit_test(a_stream_can_be_queried_after_every_byte),
        cmocka_unit_test(labels_come_back_and_a_broken_file_is_left_alone),
        cmocka_unit_test(a_summary_is_right_for_short_and_long_files),
        cmocka_unit_test(samples_sort_and_any_range_is_counted_right),
    };

    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
