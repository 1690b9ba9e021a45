#include "symbols/disassemble.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/binutils.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf_file.h"
#include "symbols/text/symbol_name.h"

#include <dis-asm.h>

enum {
    MAX_FUNCTION_BYTES = 16 << 20,
    ARM_ALWAYS = 0xe, /* the condition of nearly every ARM instruction */
};

/* A mapping symbol: from `address` on there is 'a' ARM, 't' Thumb, 'x' arm64 code or 'd' data. */
struct mark {
    uint64_t address;
    char kind;
};

struct listing_run {
    const struct disassembly *request;
    const struct elf_image *image;
    struct buffer code;
    ARRAY(struct mark) marks;
    struct disassemble_info info;
    char text[512];
};

static void append_text(struct listing_run *run, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void append_text(struct listing_run *run, const char *format, va_list arguments)
{
    const size_t length = strlen(run->text);

    vsnprintf(run->text + length, sizeof run->text - length, format, arguments);
}

PRINTF_LIKE(2) static int print_plain(void *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    append_text(run, format, arguments);
    va_end(arguments);
    return 0;
}

PRINTF_LIKE(3) static int print_styled(void *run, unsigned style, const char *format, ...)
{
    va_list arguments;

    (void)style;
    va_start(arguments, format);
    append_text(run, format, arguments);
    va_end(arguments);
    return 0;
}

static void print_address(bfd_vma address, struct disassemble_info *info)
{
    struct listing_run *run = info->stream;
    const struct disassembly *request = run->request;
    const struct symbol *target = symbol_table_find(request->functions, address);

    text_append(run->text, sizeof run->text, "%" PRIx64, (uint64_t)address);
    if (!target || target->name[0] == '\0')
        return;
    const bool is_own = target == request->function && address != target->address;
    text_append(run->text, sizeof run->text, " <%s",
                is_own ? "" : request->source_name(request->name_context, target->name));
    if (address != target->address)
        text_append(run->text, sizeof run->text, "+0x%" PRIx64, address - target->address);
    text_append(run->text, sizeof run->text, ">");
}

/* binutils 2.39 added the last parameter, with no macro to tell by; earlier ones ignore it. */
static void init_info(struct listing_run *run)
{
    typedef int styled_printer(void *, unsigned, const char *, ...);
    typedef void initialiser(struct disassemble_info *, void *, fprintf_ftype, styled_printer *);
    void (*volatile untyped)(void) = (void (*)(void))init_disassemble_info;

    ((initialiser *)untyped)(&run->info, run, print_plain, print_styled);
}

static bool choose_processor(struct disassemble_info *info, const struct elf_image *image)
{
    info->endian = image->big_endian ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
    info->endian_code = BFD_ENDIAN_LITTLE;
    if (image->machine == EM_X86_64 || image->machine == EM_386) {
        info->arch = bfd_arch_i386;
        info->mach = image->machine == EM_386 ? bfd_mach_i386_i386 : bfd_mach_x86_64;
        return true;
    }
    info->arch = image->machine == EM_ARM ? bfd_arch_arm : bfd_arch_aarch64;
    return image->machine == EM_ARM || image->machine == EM_AARCH64;
}

static void read_marks(struct listing_run *run)
{
    const struct symbol *function = run->request->function;
    struct elf_symbols symbols;
    struct elf_file file;

    if (!run->request->symbols_path || elf_file_init(&file, run->request->symbols_path))
        return;
    elf_symbols_init(&symbols, &file.image, SHT_SYMTAB, ELF_FILE_MAX_TABLE_BYTES);
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if (symbol.name[0] != '$' || !symbol_name_is_marker(symbol.name) ||
            symbol.address - function->address >= function->size ||
            symbol.section >= file.image.sections.count ||
            !text_starts_with(file.image.sections.items[symbol.section].name, ".text") ||
            (file.image.type == ET_REL &&
             &file.image.sections.items[symbol.section] != elf_file_module_text(&file)))
            continue;
        struct mark *mark = ARRAY_PUSH(&run->marks);
        if (mark)
            *mark = (struct mark){ .address = symbol.address, .kind = symbol.name[1] };
    }
    ARRAY_SORT(&run->marks, sorted_compare);
    elf_symbols_deinit(&symbols);
    elf_file_deinit(&file);
}

/* For a function that no symbol marks as ARM or Thumb code. */
static bool looks_like_thumb(const struct listing_run *run)
{
    size_t unconditional = 0;

    if (run->request->function->thumb || run->request->function->address % 4 != 0)
        return true;
    for (size_t at = 3; at < run->code.size; at += 4)
        unconditional += run->code.bytes[at] >> 4 == ARM_ALWAYS;
    return 2 * unconditional < run->code.size / 4;
}

static void tidy(char *text)
{
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text_trim(text);
}

/* Puts the text of what is at byte `at` into the run, and returns its size. */
static size_t decode(struct listing_run *run, disassembler_ftype decoder, size_t at, char kind)
{
    struct cursor rest = cursor_over(run->code.bytes + at, run->code.size - at);
    const uint64_t address = run->request->function->address + at;

    run->text[0] = '\0';
    if (run->image->machine == EM_ARM)
        run->info.disassembler_options = kind == 't' ? "force-thumb" : "no-force-thumb";
    const int size = kind == 'd' ? 0 : decoder(address, &run->info);
    if (size > 0 && (size_t)size <= rest.left)
        return (size_t)size;
    const size_t width = kind == 'd' && rest.left >= 4 && address % 4 == 0 ? 4 : 1;
    text_format(run->text, sizeof run->text, "%s 0x%0*" PRIx64, width == 4 ? ".word" : ".byte",
                (int)(2 * width), elf_image_number(run->image, &rest, width));
    return width;
}

static void list_instructions(struct listing_run *run, disassembler_ftype decoder)
{
    const struct disassembly *request = run->request;
    const char first_kind = run->image->machine == EM_ARM && looks_like_thumb(run) ? 't' : 'a';

    run->info.buffer = run->code.bytes;
    run->info.buffer_length = run->code.size;
    run->info.buffer_vma = request->function->address;
    run->info.print_address_func = print_address;
    disassemble_init_for_target(&run->info);
    for (size_t at = 0; at < run->code.size;) {
        const uint64_t address = request->function->address + at;
        const size_t rank = SORTED_RANK(&run->marks, address);
        const size_t size =
            decode(run, decoder, at, (char)(rank ? run->marks.items[rank - 1].kind : first_kind));
        tidy(run->text);
        request->visit(request->visit_context,
                       &(struct resolver_instruction){ .offset = request->offset + at,
                                                       .address = address,
                                                       .size = (uint32_t)size,
                                                       .text = run->text });
        at += size;
    }
    disassemble_free_target(&run->info);
}

static bool read_code(struct listing_run *run, const struct elf_file *file)
{
    const struct symbol *function = run->request->function;
    const struct elf_section *text = file->image.type == ET_REL ? elf_file_module_text(file) : NULL;
    uint64_t offset = text ? text->offset + function->address : 0;

    return (text || elf_image_address_to_offset(&file->image, function->address, &offset)) &&
           elf_image_load(&file->image, offset, function->size, MAX_FUNCTION_BYTES, &run->code);
}

static int disassemble_file(struct listing_run *run, const struct elf_file *file, struct error *err)
{
    if (!binutils_start())
        return error_set(err, "libbfd is not the one that piview was built with; build it again");
    init_info(run);
    if (!choose_processor(&run->info, &file->image))
        return error_set(err, "only x86, arm64 and ARM code can be disassembled");
    const disassembler_ftype decoder = disassembler(run->info.arch, false, run->info.mach, NULL);
    if (!decoder)
        return error_set(err, "this piview cannot disassemble that architecture; build it with "
                              "binutils-multiarch-dev installed");
    if (!read_code(run, file))
        return error_set(err, "%s: cannot read the function's code; copy the file again",
                         run->request->code_path);
    if (run->info.arch != bfd_arch_i386)
        read_marks(run);
    list_instructions(run, decoder);
    return 0;
}

int disassemble(const struct disassembly *request, struct error *err)
{
    struct elf_file file;
    struct listing_run run = { .request = request, .image = &file.image };
    const char *failure = elf_file_init(&file, request->code_path);

    if (failure)
        return error_set(err, "%s: %s; give it again with --symbols", request->code_path, failure);
    const int result = disassemble_file(&run, &file, err);
    buffer_deinit(&run.code);
    ARRAY_DEINIT(&run.marks);
    elf_file_deinit(&file);
    return result;
}
