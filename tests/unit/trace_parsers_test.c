/* What the traces make of input events, address maps and the lines of logs. */
#include <linux/input.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/sysmacros.h>

#include <cmocka.h>

#include "base/text.h"
#include "device/sampler/maps_line.h"
#include "device/sampler/traces/input_decoder.h"
#include "device/sampler/traces/log_line.h"
#include "device/sampler/traces/memory_regions.h"
#include "tests/unit/trace_fixture.h"

struct input {
    uint16_t type;
    uint16_t code;
    int32_t value;
};

/* Gives the decoder one packet, and returns the records that it made. */
#define PACKET(decoder, ...)                                                                       \
    take_packet(*state, (decoder), (const struct input[]){ __VA_ARGS__, { EV_SYN, SYN_REPORT, 0 } })

static const char *take_packet(struct trace_fixture *fixture, struct input_decoder *decoder,
                               const struct input *event)
{
    decoder->host = &fixture->host;
    fixture->records[0] = '\0';
    for (bool has_ended = false; !has_ended; event++) {
        input_decoder_take(decoder, fixture->journal.start_ns + 7 * NS_PER_MS, event->type,
                           event->code, event->value);
        has_ended = event->type == EV_SYN && event->code == SYN_REPORT;
    }
    return fixture->records;
}

static void typed_keys_have_no_identity_unless_asked(void **state)
{
    static const uint16_t typed[] = { KEY_A,   KEY_Z,         KEY_1,         KEY_0,    KEY_SLASH,
                                      KEY_KP5, KEY_LEFTSHIFT, KEY_NUMERIC_7, KEY_SPACE };
    struct trace_fixture *fixture = *state;
    struct input_decoder keyboard = { 0 };

    for (size_t i = 0; i < COUNT_OF(typed); i++)
        assert_string_equal(
            PACKET(&keyboard, { EV_MSC, MSC_SCAN, 0x70004 }, { EV_KEY, typed[i], 1 }),
            "7 down 0 ''\n");
    assert_string_equal(PACKET(&keyboard, { EV_KEY, KEY_A, 2 }), "");
    assert_string_equal(PACKET(&keyboard, { EV_KEY, KEY_POWER, 0 }), "7 up 116 'KEY_POWER'\n");
    fixture->settings.key_names = true;
    assert_string_equal(PACKET(&keyboard, { EV_KEY, KEY_A, 1 }), "7 down 30 'KEY_A'\n");
}

static void a_touch_has_the_position_that_follows_it(void **state)
{
    struct input_decoder panel = { .touch_key = BTN_TOUCH };

    assert_string_equal(PACKET(&panel, { EV_KEY, BTN_TOOL_FINGER, 1 }, { EV_KEY, BTN_TOUCH, 1 },
                               { EV_ABS, ABS_X, 120 }, { EV_ABS, ABS_Y, 300 }),
                        "7 touch 0 '' 120 300\n");
    assert_string_equal(PACKET(&panel, { EV_ABS, ABS_X, 150 }), "");
    assert_string_equal(PACKET(&panel, { EV_KEY, BTN_TOUCH, 0 }), "7 lift 0 '' 150 300\n");
}

static void each_finger_is_a_touch_of_its_own(void **state)
{
    struct input_decoder panel = { .has_slots = true };

    assert_string_equal(PACKET(&panel, { EV_ABS, ABS_MT_TRACKING_ID, 45 },
                               { EV_ABS, ABS_MT_POSITION_X, 1 }, { EV_ABS, ABS_MT_POSITION_Y, 2 },
                               { EV_ABS, ABS_MT_SLOT, 1 }, { EV_ABS, ABS_MT_TRACKING_ID, 46 },
                               { EV_ABS, ABS_MT_POSITION_X, 3 }, { EV_ABS, ABS_MT_POSITION_Y, 4 },
                               { EV_KEY, BTN_TOUCH, 1 }, { EV_ABS, ABS_X, 1 }),
                        "7 touch 0 '' 1 2\n7 touch 0 '' 3 4\n");
    assert_string_equal(PACKET(&panel, { EV_ABS, ABS_MT_TRACKING_ID, 47 }),
                        "7 lift 0 '' 3 4\n7 touch 0 '' 3 4\n");
    assert_string_equal(PACKET(&panel, { EV_ABS, ABS_MT_SLOT, 99 },
                               { EV_ABS, ABS_MT_TRACKING_ID, 48 }, { EV_ABS, ABS_MT_SLOT, 0 },
                               { EV_ABS, ABS_MT_TRACKING_ID, -1 }),
                        "7 lift 0 '' 1 2\n");
}

static void dropped_events_are_counted_and_their_packet_left_out(void **state)
{
    struct input_decoder keyboard = { 0 };

    assert_string_equal(PACKET(&keyboard, { EV_SYN, SYN_DROPPED, 0 }, { EV_KEY, KEY_F1, 1 }),
                        "lost 1\n");
    assert_string_equal(PACKET(&keyboard, { EV_KEY, KEY_F1, 0 }), "7 up 59 'KEY_F1'\n");
}

static void after_dropped_events_touches_wait_for_the_device_s_state(void **state)
{
    struct trace_fixture *fixture = *state;
    struct input_decoder panel = { .has_slots = true };

    PACKET(&panel, { EV_ABS, ABS_MT_TRACKING_ID, 1 });
    PACKET(&panel, { EV_SYN, SYN_DROPPED, 0 });
    assert_string_equal(PACKET(&panel, { EV_ABS, ABS_MT_TRACKING_ID, 2 }, { EV_KEY, KEY_F1, 1 }),
                        "7 down 59 'KEY_F1'\n");
    fixture->records[0] = '\0';
    panel.fingers[0].is_down = false;
    panel.fingers[1] = (struct finger){ .x = 3, .y = 4, .is_down = true };
    panel.slot = 1;
    input_decoder_resume(&panel);
    assert_string_equal(fixture->records, "7 lift 0 '' 0 0\n7 touch 0 '' 3 4\n");
    assert_string_equal(PACKET(&panel, { EV_ABS, ABS_MT_TRACKING_ID, -1 }), "7 lift 0 '' 3 4\n");
}

static void a_mapping_s_path_keeps_its_blanks_and_newlines(void **state)
{
    char line[] = "7f0000001000-7f0000003000 r-xp 0001a000 103:1f 4294967301   /a b\\012\\012c \n";
    char others[][40] = { "AnonHugePages:  0 kB\n", "1000-2000 r-xp", "1000-2000 r-xp 0 8", "" };
    struct maps_line area;

    (void)state;
    assert_true(maps_line_parse(line, &area));
    assert_int_equal(area.end - area.start, 0x2000);
    assert_string_equal(area.rights, "r-xp");
    assert_int_equal(area.offset, 0x1a000);
    assert_int_equal(area.device, makedev(0x103, 0x1f));
    assert_int_equal(area.inode, 4294967301);
    assert_string_equal(area.path, "/a b\n\nc ");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(maps_line_parse(others[i], &area));
}

static void regions_are_told_apart_by_use(void **state)
{
    char maps[] = "00010000-00011000 r--p 00000000 b3:02 11   /usr/bin/my app\n"
                  "00011000-00013000 r-xp 00001000 b3:02 11   /usr/bin/my app\n"
                  "Rss:                   8 kB\nAnonHugePages:  0 kB\nVmFlags: rd ex\n"
                  "00013000-00014000 rw-p 00003000 b3:02 11   /usr/bin/my app\n"
                  "00014000-00114000 rw-p 00000000 00:00 0 \n"
                  "00200000-00221000 rw-p 00000000 00:00 0    [heap]\nRss: 20 kB\n"
                  /* A thread's stack that has merged with a block of 1 MB. */
                  "a0000000-a0001000 ---p 00000000 00:00 0 \n"
                  "a0001000-a0901000 rw-p 00000000 00:00 0 \nRss: 1036 kB\n"
                  /* Two arenas of malloc: the reserve of one is no guard of the next. */
                  "a1000000-a1021000 rw-p 00000000 00:00 0 \n"
                  "a1021000-a1100000 ---p 00000000 00:00 0 \n"
                  "a1100000-a1121000 rw-p 00000000 00:00 0 \n"
                  "b0000000-b0010000 r--p 00000000 b3:02 12   /usr/share/font.ttf\n"
                  "b0010000-b0012000 rw-s 00000000 00:01 13   /dev/zero (deleted)\n"
                  "b0012000-b0015000 rw-s 00000000 00:05 14   /dev/fb0\n"
                  "b0200000-b0400000 rw-p 00000000 00:0f 16   /anon_hugepage (deleted)\n"
                  "b1000000-b1001000 r-xp 00000000 b3:02 15   /lib/libz.so\n"
                  "b1001000-b1002000 rw-p 00001000 b3:02 15   /lib/libz.so\n"
                  "b1002000-b1202000 rw-p 00000000 00:00 0 \n"
                  "be000000-be021000 rw-p 00000000 00:00 0    [stack]\nRss: 16 kB\n"
                  "bf000000-bf001000 r-xp 00000000 00:00 0    [vdso]";
    struct memory_regions regions;
    char sums[512] = "";
    FILE *file = fmemopen(maps, strlen(maps), "r");

    (void)state;
    assert_true(memory_regions_parse(file, 8 << 20, &regions));
    fclose(file);
    for (enum region_kind kind = 0; kind < REGION_KINDS; kind++)
        text_append(sums, sizeof sums, "%s %d/%d ", memory_regions_name(kind),
                    (int)(regions.sums[kind].size_bytes >> 10),
                    (int)(regions.sums[kind].resident_bytes >> 10));
    assert_string_equal(sums, "code 12/8 data 1036/0 heap 5516/1044 stack 8324/28 mapped file 64/0 "
                              "shared 8/0 device 12/0 reserved 896/0 kernel 4/0 ");
}

static void a_log_s_own_time_and_pid_are_taken(void **state)
{
    /* It is 2026-12-25 14:45:02.5 UTC and 500.25 s after the boot; the recording is 20 s old. */
    const struct log_arrival arrival = { 500250 * NS_PER_MS, 1798209902500 * NS_PER_MS };
    static const struct {
        const char *line;
        uint64_t age_ms;
        uint32_t pid;
        const char *text; /* NULL: the whole line */
    } cases[] = {
        { "2026-12-25T14:45:01.250000Z open", 1250, 0, "open" },
        { "2026-12-25T20:14:59.500000+05:30 board camera[412]: open", 3000, 412,
          "board camera[412]: open" },
        { "2026-12-25 09:45:02,100 INFO pid=77 open", 400, 77, "INFO pid=77 open" },
        { "Dec 25 14:45:02 board user.notice camera[9]: open", 0, 9,
          "board user.notice camera[9]: open" },
        { "[Fri Dec 25 14:44:59] open", 3000, 0, "open" },
        { "12-25 14:45:02.000   412   587 I Camera: open", 500, 412, "412   587 I Camera: open" },
        { "I1225 14:45:02.250000 main.cc:7] open", 250, 0, NULL },
        { "{\"time\":\"2026-12-25T14:45:00.500Z\",\"pid\": 31,\"msg\":\"x\"}", 2000, 31, NULL },
        { "10.0.0.1 - - [25/Dec/2026:14:45:00 +0000] \"GET /\"", 2000, 0, NULL },
        { "14:45:02.400 open", 100, 0, "open" },
        { "[  499.000000] open", 1250, 0, "open" },
        { "1798209901.500 open", 1000, 0, "open" },
        { "1798209902000 open", 500, 0, "open" },
        { "open", 0, 0, NULL },
        { "499.5 fps", 0, 0, NULL },
        { "it took 00:00:01 in all", 0, 0, NULL },
        { "2026-12-25 14:44:10.000 before the recording", 0, 0, NULL },
        { "2026-12-25 14:45:09.000 in the future", 0, 0, NULL },
        { "[    3.000000] its own clock", 0, 0, NULL },
        { "rapid=5 ppid=6 of list[7] and [8]: none", 0, 0, NULL },
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct log_line line =
            log_line_parse(cases[i].line, arrival, arrival.monotonic_ns - 20 * NS_PER_S);
        assert_string_equal(line.text, cases[i].text ? cases[i].text : cases[i].line);
        assert_int_equal((arrival.monotonic_ns - line.time_ns + NS_PER_MS - 1) / NS_PER_MS,
                         cases[i].age_ms);
        assert_int_equal(line.pid, cases[i].pid);
    }
}

static void a_record_of_the_kernel_s_log_is_unescaped(void **state)
{
    char record[] = "6,339,5140900,-,caller=T80;usb 1-1: Caf\\xc3\\xa9\\x0a;\n SUBSYSTEM=usb\n";
    char other[] = "no record; at, all";
    struct kernel_line line;

    (void)state;
    assert_true(log_line_parse_kernel(record, &line));
    assert_int_equal(line.sequence, 339);
    assert_int_equal(line.clock_ns, 5140900 * NS_PER_US);
    assert_int_equal(line.pid, 80);
    assert_string_equal(line.text, "usb 1-1: Caf\xc3\xa9 ;");
    assert_false(log_line_parse_kernel(other, &line));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_TEST(typed_keys_have_no_identity_unless_asked),
        TRACE_TEST(a_touch_has_the_position_that_follows_it),
        TRACE_TEST(each_finger_is_a_touch_of_its_own),
        TRACE_TEST(dropped_events_are_counted_and_their_packet_left_out),
        TRACE_TEST(after_dropped_events_touches_wait_for_the_device_s_state),
        cmocka_unit_test(a_mapping_s_path_keeps_its_blanks_and_newlines),
        cmocka_unit_test(regions_are_told_apart_by_use),
        cmocka_unit_test(a_log_s_own_time_and_pid_are_taken),
        cmocka_unit_test(a_record_of_the_kernel_s_log_is_unescaped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
