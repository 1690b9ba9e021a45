/* Names, lines and instructions from real ELF files, held against binutils. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "symbols/elf/elf_identity.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/elf_vdso.h"
#include "symbols/elf_file.h"
#include "tests/unit/symbols_fixture.h"

#define PROGRAM                                                                                    \
    "int puts(const char *);\n"                                                                    \
    "int atoi(const char *);\n"                                                                    \
    "static inline int square(int n) { return n * n + atoi(\"1\"); }\n"                            \
    "__attribute__((noinline)) int work(int n) { return square(n) + 1; }\n"                        \
    "int main(int count, char **words) { return puts(*words) + work(count); }\n"

struct toolchain {
    const char *prefix;
    const char *flags;
    const char *arch;
    const char *instruction; /* one that `work` must have */
};

static const struct toolchain native = { "", "", "", "" };

static void compile(const struct toolchain *tools, const char *flags, const char *output)
{
    char compiler[64];

    text_format(compiler, sizeof compiler, "%sgcc", tools->prefix);
    symbols_need(compiler);
    symbols_write_file("app.c", PROGRAM);
    symbols_shell(NULL, "%s -O2 -g -fno-builtin %s %s app.c -o %s", compiler, tools->flags, flags,
                  output);
}

static struct identity identity_at(const char *path)
{
    int fd = file_open_regular(path);
    const struct identity identity = elf_identity(fd);

    assert_int_not_equal(identity.kind, IDENTITY_NONE);
    file_close(&fd);
    return identity;
}

/* Adds the file as a recording would describe it, under a path that the PC does not have. */
static uint32_t add_recorded(struct resolver *resolver, const char *path, const char *arch)
{
    const struct resolver_binary binary = {
        .kind = RESOLVER_FILE, .path = "/nowhere/app", .identity = identity_at(path), .arch = arch
    };

    return resolver_add_binary(resolver, &binary);
}

static uint64_t offset_of(const char *path, uint64_t address)
{
    struct elf_file file;
    uint64_t offset = 0;

    assert_null(elf_file_init(&file, path));
    assert_true(elf_image_address_to_offset(&file.image, address, &offset));
    elf_file_deinit(&file);
    return offset;
}

/* Where objdump shows the label. */
static uint64_t label_offset(const struct toolchain *tools, const char *path, const char *label)
{
    struct buffer line = { 0 };

    symbols_shell(&line, "%sobjdump -d %s | grep -F '<%s>:'", tools->prefix, path, label);
    const uint64_t address = strtoull((char *)line.bytes, NULL, 16);
    buffer_deinit(&line);
    return offset_of(path, address);
}

static void collect(void *text, const struct resolver_instruction *instruction)
{
    text_append(text, 4096, "%s\n", instruction->text);
}

static void check_instructions(struct resolver *resolver, uint32_t binary, uint64_t work,
                               const struct toolchain *tools)
{
    char text[4096] = "";
    struct error err;

    if (resolver_disassemble(resolver, binary, work + 2, collect, text, &err) < 0) {
        assert_non_null(strstr(err.message, "binutils-multiarch-dev"));
        assert_string_not_equal(tools->prefix, "");
        print_message("this libopcodes cannot disassemble %s\n", tools->arch);
        return;
    }
    if (!strstr(text, "<atoi@plt>") || !strstr(text, tools->instruction))
        fail_msg("unexpected instructions:\n%s", text);
}

static void check_inlined_frames(struct resolver *resolver, uint32_t binary, uint64_t work)
{
    struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];
    uint64_t offset = work;

    while (resolver_lines(resolver, binary, offset, lines) == 1)
        offset += 2;
    assert_string_equal(symbols_name_at(resolver, binary, offset), "work");
    assert_string_equal(lines[0].function, "square");
    assert_int_equal(lines[0].line, 3);
    assert_string_equal(text_file_name(lines[0].file), "app.c");
    assert_string_equal(lines[1].function, "work");
    assert_int_equal(lines[1].line, 4);
}

static void check_program(struct resolver *resolver, const struct toolchain *tools)
{
    compile(tools, "", "app");
    const uint32_t binary = add_recorded(resolver, "app", tools->arch);
    const uint64_t work = label_offset(tools, "app", "work");

    symbols_add_rom(resolver, "app", NULL);
    assert_string_equal(symbols_name_at(resolver, binary, work), "work");
    assert_string_not_equal(symbols_name_at(resolver, binary, work - 1), "work");
    assert_string_equal(
        symbols_name_at(resolver, binary, label_offset(tools, "app", "puts@plt") + 4), "puts@plt");
    check_inlined_frames(resolver, binary, work);
    check_instructions(resolver, binary, work, tools);
}

static void native_code_is_named_and_listed(void **state)
{
    check_program(*state, &native);
}

static void stubs_with_landing_pads_are_named(void **state)
{
#ifdef __x86_64__
    check_program(*state, &(struct toolchain){ "", "-fcf-protection -Wl,-z,ibtplt", "", "imul" });
#else
    check_program(*state, &(struct toolchain){ "", "-Wl,-z,now", "", "" });
#endif
}

static void arm64_code_is_named_and_listed(void **state)
{
    check_program(*state, &(struct toolchain){ "aarch64-linux-gnu-", "", "arm64", "mul w" });
}

static void thumb_code_is_named_and_listed(void **state)
{
    check_program(*state, &(struct toolchain){ "arm-linux-gnueabihf-", "-mthumb", "armhf", "blx" });
}

static void arm_code_is_named_and_listed(void **state)
{
    check_program(*state, &(struct toolchain){ "arm-linux-gnueabihf-", "-marm", "armhf", ".word" });
}

static void lines_are_read_through_the_file_that_dwz_shares(void **state)
{
    struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];
    struct error err;

    symbols_need("dwz");
    compile(&native, "", "app");
    symbols_shell(NULL, "mkdir -p root/nowhere root/shared && cp app twin && dwz -m shared.debug "
                        "-M /shared/app.debug app twin && cp app root/nowhere");
    const uint32_t binary = add_recorded(*state, "app", "");
    const uint64_t work = label_offset(&native, "app", "work");

    symbols_shell(NULL, "cp twin root/shared/app.debug");
    assert_int_equal(resolver_set_sysroot(*state, "root", &err), 0);
    assert_int_equal(resolver_lines(*state, binary, work, lines), 0);
    assert_true(symbols_warned(*state, "without /shared/app.debug of the same build"));

    symbols_shell(NULL, "cp shared.debug root/shared/app.debug");
    assert_int_equal(resolver_set_sysroot(*state, "root", &err), 0);
    check_inlined_frames(*state, binary, work);
}

/* As clang builds it. */
static void a_headers_line_has_its_file_without_a_table_of_ranges(void **state)
{
    struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];

    symbols_need("g++");
    symbols_write_file("own.h", "extern \"C\" inline int own(int n) { return n * n; }\n");
    symbols_write_file("app.cc",
                       "#include \"own.h\"\nint main(int n, char **) { return own(n); }\n");
    symbols_shell(NULL, "g++ -gdwarf-5 app.cc -o app && objcopy -R .debug_aranges app");
    symbols_add_rom(*state, "app", NULL);
    const uint32_t binary = add_recorded(*state, "app", "");
    assert_int_equal(resolver_lines(*state, binary, label_offset(&native, "app", "own"), lines), 1);
    assert_string_equal(text_file_name(lines[0].file), "own.h");
}

static void a_file_that_is_built_anew_meanwhile_is_not_read(void **state)
{
    struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];
    char text[4096] = "";
    struct error err;

    compile(&native, "", "app");
    symbols_add_rom(*state, "app", NULL);
    const uint32_t early = add_recorded(*state, "app", "");
    const uint32_t late = add_recorded(*state, "app", "");
    const uint64_t work = label_offset(&native, "app", "work");
    assert_int_not_equal(resolver_lines(*state, early, work, lines), 0);
    assert_string_equal(symbols_name_at(*state, late, work), "work");

    /* In place, as cp does it. What was read before stays readable. */
    symbols_shell(NULL, ": >app");
    check_inlined_frames(*state, early, work);
    compile(&native, "-DUNUSED -g3", "app");
    assert_int_equal(resolver_lines(*state, late, work, lines), 0);
    assert_int_equal(resolver_disassemble(*state, late, work, collect, text, &err), -1);
    assert_true(symbols_warned(*state, "has changed"));
}

static void check_checksum(const struct toolchain *tools)
{
    static const char *const changes[] = {
        "strip copy",
        "strip -R .comment -R .note.ABI-tag copy",
        "objcopy --add-gnu-debuglink=app.c copy",
    };

    compile(tools, "-Wl,--build-id=none", "app");
    const struct identity original = identity_at("app");
    assert_int_equal(original.kind, IDENTITY_CHECKSUM);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        symbols_shell(NULL, "cp app copy && %s%s", tools->prefix, changes[i]);
        const struct identity changed = identity_at("copy");
        assert_true(identity_matches(&original, &changed));
    }
    compile(tools, "-Wl,--build-id=none -O1", "other");
    const struct identity other = identity_at("other");
    assert_false(identity_matches(&original, &other));
}

static void the_checksum_survives_stripping(void **state)
{
    (void)state;
    check_checksum(&native);
}

static void the_checksum_survives_with_headers_among_the_code(void **state)
{
    (void)state;
    check_checksum(&(struct toolchain){ "arm-linux-gnueabihf-", "", "armhf", "" });
}

static void a_debug_file_alone_places_its_code(void **state)
{
    static const char *const layouts[] = { "", "-no-pie", "-Wl,-z,noseparate-code",
                                           "-Wl,-Ttext=0x123450" };

    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        char path[32];
        compile(&native, layouts[i], "app");
        text_format(path, sizeof path, "%zu.debug", i);
        symbols_shell(NULL, "objcopy --only-keep-debug app %s", path);
        symbols_add_rom(*state, path, NULL);
        const uint32_t binary = add_recorded(*state, "app", "");
        assert_string_equal(symbols_name_at(*state, binary, label_offset(&native, "app", "work")),
                            "work");
    }
}

static void a_moved_kernel_is_named_from_vmlinux(void **state)
{
    struct resolver_binary kernel = {
        .kind = RESOLVER_KERNEL, .path = "[kernel]", .arch = "", .kernel_text = 0x7e000000
    };

    symbols_write_file("kernel.s", ".text\n.globl _stext, _start\n_stext:\nfirst: .skip 64\n"
                                   "_start:\nsecond: .skip 64\n"
                                   ".section .init.text,\"ax\"\n.skip 4\n");
    symbols_shell(NULL, "gcc -nostdlib -static -Wl,--build-id kernel.s -o kernel.elf");
    symbols_add_rom(*state, "kernel.elf", NULL);
    kernel.identity = identity_at("kernel.elf");
    const uint32_t same = resolver_add_binary(*state, &kernel);
    kernel.identity.bytes[0] ^= 1;
    const uint32_t other = resolver_add_binary(*state, &kernel);

    assert_string_equal(symbols_name_at(*state, same, 0x7e00003f), "first");
    assert_string_equal(symbols_name_at(*state, same, 0x7e000040), "second");
    assert_string_equal(symbols_name_at(*state, other, 0x7e000040), "?");
    assert_true(symbols_warned(*state, "another build"));
}

/* Changes bytes of the headers and tables at either end of the file. */
static void damage(const struct buffer *original, unsigned round)
{
    FILE *file = fopen("files/broken", "w");
    const size_t size = round % 8 == 0 ? original->size * (round % 61) / 61 : original->size;

    assert_non_null(file);
    fwrite(original->bytes, 1, size, file);
    for (uint64_t step = 0; step < 12; step++) {
        const uint64_t key[] = { round, step };
        const uint64_t random = hash_bytes(key, sizeof key);
        const size_t at = step % 4 ? original->size - 1 - random % 7000 : 16 + random % 1700;
        if (at < size && fseek(file, (long)at, SEEK_SET) == 0)
            fputc((int)(random >> 56), file);
    }
    fclose(file);
}

static void a_broken_file_costs_only_its_own_names(void **state)
{
    struct buffer original = { 0 };
    size_t named = 0;

    (void)state;
    compile(&native, "", "app");
    symbols_shell(NULL, "mkdir files");
    compile(&native, "-O1", "files/sound");
    symbols_shell(&original, "cat app");
    const uint64_t work = label_offset(&native, "app", "work");
    const uint64_t sound_work = label_offset(&native, "files/sound", "work");
    for (unsigned round = 0; round < 300; round++) {
        struct resolver *resolver = resolver_open();
        struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];
        struct error err;
        damage(&original, round);
        assert_int_equal(resolver_add_symbols(resolver, "files", &err), 0);
        const uint32_t binary = add_recorded(resolver, "app", "");
        named += strcmp(symbols_name_at(resolver, binary, work), "work") == 0;
        resolver_lines(resolver, binary, work, lines);
        assert_string_equal(
            symbols_name_at(resolver, add_recorded(resolver, "files/sound", ""), sound_work),
            "work");
        resolver_close(resolver);
    }
    assert_in_range(named, 1, 299);
    buffer_deinit(&original);
}

static void the_vdso_has_its_clock(void **state)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct elf_vdso vdso;
    uint64_t clock_bytes = 0;

    (void)state;
    if (!header || sizeof(void *) != 8) {
        print_message("this process has no 64-bit vDSO\n");
        skip();
        return;
    }
    assert_true(
        elf_vdso_init(&vdso, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)));
    for (size_t i = 0; i < vdso.functions.count; i++) {
        if (text_ends_with(vdso.functions.items[i].name, "clock_gettime"))
            clock_bytes += vdso.functions.items[i].size;
    }
    assert_true(clock_bytes > 16); /* more than a jump */
    elf_vdso_deinit(&vdso);
}

enum {
    COMPARED_ADDRESSES = 10000
};

/* An address inside a function, spread over the whole library. */
static uint64_t chosen_offset(struct resolver *resolver, uint32_t binary, uint64_t number,
                              uint64_t *address)
{
    const uint64_t random = hash_bytes(&number, sizeof number);
    size_t index = (size_t)(random % resolver_function_count(resolver, binary));
    struct resolver_function function = resolver_function_at(resolver, binary, index);

    while (function.name[0] == '\0' || text_ends_with(function.name, "@plt"))
        function = resolver_function_at(resolver, binary, ++index);
    *address = function.address + (random >> 32) % function.size;
    return function.offset + (*address - function.address);
}

/* True when nm lists `name` at the function's start, as addr2line may pick another alias. */
static bool is_alias(const char *nm_output, const char *name, uint64_t address)
{
    char start[32];

    text_format(start, sizeof start, "%016" PRIx64 " ", address);
    for (const char *line = nm_output; (line = strstr(line, start)); line++) {
        const char *listed = line + strlen(start) + 2;
        if (text_starts_with(listed, name) && strchr("\n@", listed[strlen(name)]))
            return true;
    }
    return false;
}

static void compare_names(struct resolver *resolver, uint32_t binary, char *answers, const char *nm)
{
    for (uint64_t i = 0; i < COMPARED_ADDRESSES; i++) {
        struct resolver_function function;
        uint64_t address;
        assert_true(resolver_find(resolver, binary, chosen_offset(resolver, binary, i, &address),
                                  &function));
        const char *name = strsep(&answers, "\n");
        strsep(&answers, "\n");
        assert_non_null(answers);
        if (strcmp(name, function.name) != 0 && !is_alias(nm, name, function.address))
            fail_msg("%" PRIx64 ": addr2line has %s, not %s", address, name, function.name);
    }
}

/* In DWARF 5, addr2line 2.40 can give a header's line with the file of its unit. Where only the
 * file differs, the line table as readelf decodes it must have ours. */
static void assert_in_line_table(const char *table, const struct resolver_line *ours,
                                 const char *answer)
{
    char row[256];

    assert_int_equal(strtoul(strrchr(answer, ':') + 1, NULL, 10), ours->line);
    text_format(row, sizeof row, "\n%s %" PRIu32 "\n", text_file_name(ours->file), ours->line);
    if (!strstr(table, row))
        fail_msg("addr2line has %s, not %s", answer, ours->file);
}

static void compare_lines(struct resolver *resolver, uint32_t binary, char *answers,
                          const char *table)
{
    size_t compared = 0;

    for (uint64_t i = 0; i < COMPARED_ADDRESSES; i++) {
        struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];
        char position[1024] = "";
        uint64_t address;
        const size_t count =
            resolver_lines(resolver, binary, chosen_offset(resolver, binary, i, &address), lines);
        char *answer = strsep(&answers, "\n");
        assert_non_null(answers);
        answer[strcspn(answer, " ")] = '\0'; /* the discriminator */
        if (count > 0)
            text_format(position, sizeof position, "%s:%" PRIu32, lines[0].file, lines[0].line);
        if (count == 0)
            assert_true(text_ends_with(answer, ":?") || text_ends_with(answer, ":0"));
        else if (strcmp(position, answer) == 0)
            compared++;
        else
            assert_in_line_table(table, &lines[0], answer);
    }
    print_message("%zu source lines agree\n", compared);
}

static void a_large_library_agrees_with_addr2line(void **state)
{
    struct buffer names = { 0 };
    struct buffer positions = { 0 };
    struct buffer nm = { 0 };
    struct buffer table = { 0 };

    symbols_shell(NULL, "cp \"$(gcc -print-file-name=libasan.so)\" library 2>/dev/null || true");
    if (access("library", R_OK) != 0) {
        print_message("GCC's libasan.so is not installed\n");
        skip();
    }
    symbols_add_rom(*state, "library", NULL);
    const uint32_t binary = add_recorded(*state, "library", "");
    FILE *addresses = fopen("addresses", "w");
    assert_non_null(addresses);
    for (uint64_t i = 0, address; i < COMPARED_ADDRESSES; i++) {
        chosen_offset(*state, binary, i, &address);
        fprintf(addresses, "%" PRIx64 "\n", address);
    }
    fclose(addresses);
    /* With DWARF, addr2line would name the innermost inlined function instead of the symbol. */
    symbols_shell(&names, "strip -g library -o bare && addr2line -fC -e bare <addresses");
    symbols_shell(&positions, "addr2line -e library <addresses");
    symbols_shell(&nm, "nm -C bare; nm -DC bare");
    compare_names(*state, binary, (char *)names.bytes, (char *)nm.bytes);
    symbols_shell(&table, "readelf -WwL library | awk '{ print $1, $2 }' | sort -u");
    compare_lines(*state, binary, (char *)positions.bytes, (char *)table.bytes);
    buffer_deinit(&table);
    buffer_deinit(&names);
    buffer_deinit(&positions);
    buffer_deinit(&nm);
}

static size_t count_dynamic_symbols(struct elf_image *image)
{
    struct elf_symbols symbols;

    elf_symbols_init(&symbols, image, SHT_DYNSYM, SIZE_MAX / 2);
    const size_t count = symbols.count;
    elf_symbols_deinit(&symbols);
    return count;
}

static void a_hash_table_that_cannot_fit_its_file_is_not_searched(void **state)
{
    const struct itimerval fatal_cpu_time = { .it_value.tv_sec = 2 };
    const uint32_t buckets = UINT32_MAX;
    struct buffer file = { 0 };
    struct elf_image image;
    uint64_t table = 0;

    (void)state;
    compile(&native, "-shared -fPIC -Wl,--hash-style=gnu", "app.so");
    symbols_shell(&file, "cat app.so");
    assert_true(elf_image_init_memory(&image, file.bytes, file.size));
    image.section_table_offset = 0;
    assert_true(count_dynamic_symbols(&image) > 2);

    assert_true(
        elf_image_address_to_offset(&image, elf_dynamic_value(&image, DT_GNU_HASH), &table));
    memcpy(file.bytes + table, &buckets, sizeof buckets);
    setitimer(ITIMER_PROF, &fatal_cpu_time, NULL);
    const size_t count = count_dynamic_symbols(&image);
    setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
    assert_int_equal(count, 0);
    elf_image_deinit(&image);
    buffer_deinit(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYMBOLS_TEST(native_code_is_named_and_listed),
        SYMBOLS_TEST(stubs_with_landing_pads_are_named),
        SYMBOLS_TEST(arm64_code_is_named_and_listed),
        SYMBOLS_TEST(thumb_code_is_named_and_listed),
        SYMBOLS_TEST(arm_code_is_named_and_listed),
        SYMBOLS_TEST(lines_are_read_through_the_file_that_dwz_shares),
        SYMBOLS_TEST(a_headers_line_has_its_file_without_a_table_of_ranges),
        SYMBOLS_TEST(a_file_that_is_built_anew_meanwhile_is_not_read),
        SYMBOLS_TEST(the_checksum_survives_stripping),
        SYMBOLS_TEST(the_checksum_survives_with_headers_among_the_code),
        SYMBOLS_TEST(a_debug_file_alone_places_its_code),
        SYMBOLS_TEST(a_moved_kernel_is_named_from_vmlinux),
        SYMBOLS_TEST(a_broken_file_costs_only_its_own_names),
        SYMBOLS_TEST(a_hash_table_that_cannot_fit_its_file_is_not_searched),
        SYMBOLS_TEST(a_large_library_agrees_with_addr2line),
        cmocka_unit_test(the_vdso_has_its_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
