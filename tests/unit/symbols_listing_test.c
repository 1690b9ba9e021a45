/* Names from text: kernel listings, ROM symbol files, and what a recording carries. */
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/text/symbol_line.h"
#include "tests/unit/symbols_fixture.h"

#define KERNEL_TEXT UINT64_C(0xffff800008010000)
#define SLIDE UINT64_C(0x2a4e00000)

#define SYSTEM_MAP                                                                                 \
    "ffff800008010000 T _stext\n"                                                                  \
    "ffff800008010000 T __irqentry_text_start\n"                                                   \
    "ffff800008010000 t gic_handle_irq\n"                                                          \
    "ffff800008010100 T __memcpy\n"                                                                \
    "ffff800008010100 W memcpy\n"                                                                  \
    "ffff800008010100 t $x\n"                                                                      \
    "ffff800008010200 t schedule_tail\n"                                                           \
    "ffff800008010300 T _etext\n"                                                                  \
    "ffff800008020000 D jiffies\n"

#define MODULES                                                                                    \
    "ffff800000c41040 t wifi_send\t[wifi]\n"                                                       \
    "ffff800000c10000 t disk_read\t[disk]\n"                                                       \
    "ffff800000c41000 t $x\t[wifi]\n"                                                              \
    "ffff800000c41000 t wifi_poll\t[wifi]\n"                                                       \
    "ffff800000c10080 T disk_write\t[disk]\n"

static uint32_t add_kernel(struct resolver *resolver, uint64_t text)
{
    const struct resolver_binary kernel = {
        .kind = RESOLVER_KERNEL, .path = "[kernel]", .arch = "arm64", .kernel_text = text
    };

    return resolver_add_binary(resolver, &kernel);
}

static void assert_kernel_names(struct resolver *resolver, uint64_t text)
{
    const uint32_t kernel = add_kernel(resolver, text);

    assert_string_equal(symbols_name_at(resolver, kernel, text - 4), "?");
    assert_string_equal(symbols_name_at(resolver, kernel, text), "gic_handle_irq");
    assert_string_equal(symbols_name_at(resolver, kernel, text + 0x1fc), "memcpy");
    assert_string_equal(symbols_name_at(resolver, kernel, text + 0x200), "schedule_tail");
    assert_string_equal(symbols_name_at(resolver, kernel, text + 0x300), "?");
}

static void a_moved_kernel_is_named_from_system_map(void **state)
{
    symbols_add_rom(*state, "System.map", SYSTEM_MAP);
    assert_kernel_names(*state, KERNEL_TEXT + SLIDE);
    assert_kernel_names(*state, KERNEL_TEXT);
}

static void a_listing_of_another_kernel_is_refused(void **state)
{
    const uint32_t kernel = add_kernel(*state, KERNEL_TEXT + 0x840);

    symbols_add_rom(*state, "System.map", SYSTEM_MAP);
    assert_string_equal(symbols_name_at(*state, kernel, KERNEL_TEXT + 0x840), "?");
    assert_true(symbols_tried(*state, kernel, "another kernel"));
}

static void a_hidden_x86_kernel_is_not_guessed(void **state)
{
    const uint32_t kernel = add_kernel(*state, 0);

    symbols_add_rom(*state, "System.map", "ffffffff81000000 T _stext\nffffffff81000040 T idle\n");
    assert_string_equal(symbols_name_at(*state, kernel, UINT64_C(0xffffffff81000040)), "?");
    assert_non_null(strstr(resolver_account(*state, kernel).remedy, "kptr_restrict"));
}

static void modules_out_of_order_are_named_and_their_gap_is_not(void **state)
{
    const uint32_t kernel = add_kernel(*state, KERNEL_TEXT);
    const struct resolver_binary description = { .kind = RESOLVER_MODULE,
                                                 .path = "[wifi]",
                                                 .arch = "arm64",
                                                 .load_address = UINT64_C(0xffff800000f00000) };
    const uint32_t wifi = resolver_add_binary(*state, &description);
    struct resolver_function function;

    symbols_add_rom(*state, "kallsyms", SYSTEM_MAP MODULES);
    assert_true(resolver_find(*state, kernel, UINT64_C(0xffff800000c10084), &function));
    assert_string_equal(function.name, "disk_write");
    assert_string_equal(function.binary_path, "[disk]");
    assert_string_equal(symbols_name_at(*state, kernel, UINT64_C(0xffff800000c41010)), "wifi_poll");
    assert_string_equal(symbols_name_at(*state, kernel, UINT64_C(0xffff800000c20000)), "?");
    assert_string_equal(symbols_name_at(*state, wifi, 0x44), "wifi_send");

    /* After another boot, the modules' addresses no longer hold. */
    const uint32_t moved = add_kernel(*state, KERNEL_TEXT + SLIDE);
    assert_string_equal(symbols_name_at(*state, moved, UINT64_C(0xffff800000c10084)), "?");
}

static void every_way_of_saving_reads_alike(void **state)
{
    static const char *const conversions[] = {
        "sed 's/$/\\r/'",
        "(printf '\\357\\273\\277'; cat)",
        "(printf '\\377\\376'; sed 's/$/\\r/' | iconv -t UTF-16LE)",
        "tr ' ' '\\t'",
        "sed 's/^[0-9a-f]*/0x\\U&/'",
        "(echo 'From the nightly build'; echo; cat)",
        "head -n 8 | head -c -1",
        "gzip",
        "sort -r",
    };

    (void)state;
    symbols_write_file("clean", SYSTEM_MAP);
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        struct resolver *resolver = resolver_open();
        symbols_shell(NULL, "cat clean | %s >saved", conversions[i]);
        symbols_add_rom(resolver, "saved", NULL);
        assert_kernel_names(resolver, KERNEL_TEXT + SLIDE);
        resolver_close(resolver);
    }
}

static void lines_passed_over_are_counted(void **state)
{
    symbols_add_rom(*state, "System.map", "Title\n\n" SYSTEM_MAP "         U puts\nfff?8 T cut\n");
    assert_true(symbols_warned(*state, "System.map: passed over 2 lines"));
}

static void assert_refused(struct resolver *resolver, const char *path, const char *phrase)
{
    struct error err;

    assert_int_equal(resolver_add_rom(resolver, path, &err), -1);
    assert_true(text_starts_with(err.message, path));
    assert_non_null(strstr(err.message, phrase));
}

static void useless_files_are_refused_by_name(void **state)
{
    symbols_write_file("empty", "");
    symbols_write_file("prose", "From here on\nnothing is listed\n");
    symbols_write_file("zeros", "0000000000000000 T _stext\n0000000000000000 T idle\n");
    symbols_write_file("map", SYSTEM_MAP);
    symbols_shell(NULL,
                  "mkfifo pipe; mkdir folder; gzip <map | head -c 60 >cut; truncate -s 2G big");
    assert_refused(*state, "empty", "no line");
    assert_refused(*state, "prose", "no line");
    assert_refused(*state, "zeros", "kptr_restrict");
    assert_refused(*state, "pipe", "not a regular file");
    assert_refused(*state, "folder", "--symbols");
    assert_refused(*state, "absent", "No such file");
    assert_refused(*state, "cut", "damaged");
    assert_refused(*state, "big", "1 GiB");
}

static void a_rom_file_follows_symbians_rules(void **state)
{
    const struct resolver_binary raw = {
        .kind = RESOLVER_RAW, .path = "app.exe", .arch = "arm", .symbian = true
    };
    const uint32_t rom = resolver_add_binary(*state, &raw);
    struct resolver_function function;

    symbols_add_rom(*state, "rom.symbol",
                    "From    \\epoc32\\euser.dll\n\n"
                    "80100001    0010    Thumb(int, TDes&)      euser.in(.text)\n"
                    "80100004    0000    label                  euser.in(.text)\n"
                    "80100020    0000    First()                euser.in(.text)\n"
                    "80100020    0000    operator=(const T&)\n"
                    "80100040    0008    stub Last()\n"
                    "80100048    0004    Table                  euser.in(.data)\n"
                    "90000000    0004    FarAway                euser.in(.text)\n");
    assert_string_equal(symbols_name_at(*state, rom, 0x80100000), "Thumb(int, TDes&)");
    assert_string_equal(symbols_name_at(*state, rom, 0x8010000e), "Thumb(int, TDes&)");
    assert_false(resolver_find(*state, rom, 0x80100010, &function));
    assert_string_equal(function.binary_path, "\\epoc32\\euser.dll");
    assert_string_equal(symbols_name_at(*state, rom, 0x8010003e), "operator=(const T&)");
    assert_string_equal(symbols_name_at(*state, rom, 0x80100046), "stub Last()");
    assert_false(resolver_find(*state, rom, 0x80100048, &function));
    assert_string_equal(function.binary_path, "");
    assert_string_equal(symbols_name_at(*state, rom, 0x90000000), "?");
}

static void a_listing_names_only_the_process_that_it_is_for(void **state)
{
    struct resolver_binary process = { .kind = RESOLVER_RAW, .path = "player", .arch = "armhf" };
    const uint32_t player = resolver_add_binary(*state, &process);
    process.path = "sh";
    const uint32_t shell = resolver_add_binary(*state, &process);

    symbols_add_rom(*state, "player.nm", "00010401 00000020 T decode\n00010440 00000008 T mix\n");
    assert_string_equal(symbols_name_at(*state, player, 0x10400), "decode");
    assert_string_equal(symbols_name_at(*state, player, 0x10420), "?");
    assert_string_equal(symbols_name_at(*state, shell, 0x10400), "?");
}

static void of_overlapping_carried_names_the_later_wins(void **state)
{
    const struct resolver_binary description = { .kind = RESOLVER_ANONYMOUS, .path = "[anon]" };
    const uint32_t jit = resolver_add_binary(*state, &description);

    assert_true(resolver_add_name(*state, jit, 0x1000, 0x100, "old"));
    assert_true(resolver_add_name(*state, jit, 0x1000, 0x100, "new"));
    assert_true(resolver_add_name(*state, jit, 0x1040, 0x10, "inner"));
    assert_string_equal(symbols_name_at(*state, jit, 0x1000), "new");
    assert_string_equal(symbols_name_at(*state, jit, 0x104f), "inner");
    assert_string_equal(symbols_name_at(*state, jit, 0x1050), "new");
    assert_true(resolver_add_name(*state, jit, 0xff0, 0x58, "_Z4widev"));
    assert_string_equal(symbols_name_at(*state, jit, 0x1044), "wide()");
    assert_string_equal(symbols_name_at(*state, jit, 0x1048), "inner");
    assert_string_equal(symbols_name_at(*state, jit, 0x1100), "?");
    assert_int_equal(resolver_function_count(*state, jit), 3);
}

static void single_lines_are_parsed(void **state)
{
    char module[] = "ffffffffc0001000 t poll\t[wifi]\n";
    char clone[] = "0000000000001040 0000000000000010 t f(int) [clone .cold]";
    char jit[] = "0x7F00A0 1c LazyCompile:*main app.js:1\r\n";
    char too_long[] = "1ffffffffc0001000 t poll";
    struct symbol_line line;

    (void)state;
    assert_true(symbol_line_parse_nm(module, &line));
    assert_string_equal(line.name, "poll");
    assert_string_equal(line.module, "wifi");
    assert_true(symbol_line_parse_nm(clone, &line));
    assert_string_equal(line.name, "f(int) [clone .cold]");
    assert_int_equal(line.size, 0x10);
    assert_true(symbol_line_parse_jit(jit, &line));
    assert_int_equal(line.address, 0x7f00a0);
    assert_string_equal(line.name, "LazyCompile:*main app.js:1");
    assert_false(symbol_line_parse_nm(too_long, &line));
}

static void names_are_demangled_within_bounds(void **state)
{
    char room[DEMANGLE_MAX_BYTES];
    char bomb[1024] = "_Z1f1pIiiE";

    (void)state;
    assert_string_equal(demangle("_ZN3app4mainEi@plt", room), "app::main(int)@plt");
    assert_string_equal(demangle("_ZN4core3fmt5write17h0123456789abcdefE", room),
                        "core::fmt::write");
    assert_string_equal(demangle("_RNvCs1234_7mycrate3foo", room), "mycrate::foo");
    assert_string_equal(demangle("_start", room), "_start");
    assert_string_equal(demangle("i", room), "i");
    /* Each parameter holds the one before it twice. */
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        text_append(bomb, sizeof bomb, "S_IS%c_S%c_E", *id, *id);
    assert_ptr_equal(demangle(bomb, room), bomb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYMBOLS_TEST(a_moved_kernel_is_named_from_system_map),
        SYMBOLS_TEST(a_listing_of_another_kernel_is_refused),
        SYMBOLS_TEST(a_hidden_x86_kernel_is_not_guessed),
        SYMBOLS_TEST(modules_out_of_order_are_named_and_their_gap_is_not),
        SYMBOLS_TEST(every_way_of_saving_reads_alike),
        SYMBOLS_TEST(lines_passed_over_are_counted),
        SYMBOLS_TEST(useless_files_are_refused_by_name),
        SYMBOLS_TEST(a_rom_file_follows_symbians_rules),
        SYMBOLS_TEST(a_listing_names_only_the_process_that_it_is_for),
        SYMBOLS_TEST(of_overlapping_carried_names_the_later_wins),
        cmocka_unit_test(single_lines_are_parsed),
        cmocka_unit_test(names_are_demangled_within_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
