/* The order in which a binary's sources are tried, and the account of how that went. */
#include <string.h>

#include "base/text.h"
#include "symbols/resolver_state.h"

enum {
    PROCESS_NAME_BYTES = 15, /* the kernel cuts longer ones */
    KERNEL_SHIFT_STEP = 4096,
};

#define AMD64_UNMOVED_KERNEL_TEXT UINT64_C(0xffffffff81000000)

void search_note(struct resolver *resolver, struct binary *binary, const char *place,
                 const char *outcome)
{
    struct resolver_attempt *attempt = ARRAY_PUSH(&binary->naming.attempts);

    if (attempt) {
        attempt->place = resolver_keep(resolver, place);
        attempt->outcome = resolver_keep(resolver, outcome);
    }
}

void search_warn_unchecked(struct resolver *resolver, const struct binary *binary,
                           const char *source)
{
    /* Symbian has no identities at all, so there is nothing that the user could do about it. */
    if (!binary->description.symbian)
        resolver_warn(resolver,
                      resolver_keep_format(resolver,
                                           "%s cannot be checked against the recording; its names "
                                           "are right only if it is from the device's build",
                                           source));
}

struct code_layout layout_of_shift(uint64_t offset, uint64_t address)
{
    return (struct code_layout){
        .extents = { { .offset = offset, .address = address, .size = UINT64_MAX } }, .count = 1
    };
}

bool layout_to_address(const struct code_layout *layout, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct code_extent *extent = &layout->extents[i];
        if (offset - extent->offset < extent->size) {
            *address = extent->address + (offset - extent->offset);
            return true;
        }
    }
    return false;
}

bool layout_to_offset(const struct code_layout *layout, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct code_extent *extent = &layout->extents[i];
        if (address - extent->address < extent->size) {
            *offset = extent->offset + (address - extent->address);
            return true;
        }
    }
    return false;
}

const char *search_place_kernel(struct resolver *resolver, struct binary *binary, uint64_t text)
{
    const uint64_t recorded = binary->description.kernel_text;

    if (text == 0)
        return "it has no _stext to place it by";
    if (recorded != 0 && (recorded - text) % KERNEL_SHIFT_STEP != 0)
        return "another kernel (_stext does not fit)";
    /* On x86-64 a moved kernel can overlap the unmoved one; elsewhere it lands far away. */
    if (recorded == 0 && text == AMD64_UNMOVED_KERNEL_TEXT)
        return "the device hid where its kernel was loaded";
    if (recorded == 0)
        resolver_warn(resolver, "the device hid where its kernel was loaded, so kernel names hold "
                                "only for an unmoved kernel or a kallsyms of the same boot");
    binary->naming.layout = layout_of_shift(recorded ? recorded : text, text);
    return NULL;
}

/* The kernel writes '_' for each '-' in a module's file name. */
static bool is_module_name(const char *bracketed, const char *name, size_t length)
{
    const char *module = bracketed + (bracketed[0] == '[');

    if (length > 3 && strncmp(name + length - 3, ".ko", 3) == 0)
        length -= 3;
    if (strcspn(module, "]") != length)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (module[i] != (name[i] == '-' ? '_' : name[i]))
            return false;
    }
    return true;
}

bool search_is_named(const struct resolver_binary *description, const char *name, size_t length)
{
    const char *own = description->kind == RESOLVER_KERNEL ? "vmlinux" : description->path;

    if (description->kind == RESOLVER_MODULE)
        return is_module_name(own, name, length);
    if (description->kind == RESOLVER_RAW)
        length = strlen(own) == PROCESS_NAME_BYTES ? MIN_OF(length, PROCESS_NAME_BYTES) : length;
    else
        own = text_file_name(own);
    return strlen(own) == length && strncmp(own, name, length) == 0;
}

/* Sets the layout from an ELF file. */
static bool place_elf(struct resolver *resolver, struct binary *binary, const char *path)
{
    struct naming *naming = &binary->naming;
    const char *refusal = NULL;
    struct elf_file file;

    if (binary->description.kind == RESOLVER_KERNEL) {
        refusal = search_place_kernel(resolver, binary, naming->functions.kernel_text);
    } else if (binary->description.kind == RESOLVER_RAW) {
        naming->layout = layout_of_shift(0, 0);
        naming->binary_path = path;
    } else {
        refusal = elf_file_init(&file, path);
        if (!refusal)
            naming->layout = elf_file_layout(&file);
        if (!refusal && naming->layout.count == 0)
            refusal = "it does not say where its code was loaded";
        elf_file_deinit(&file);
    }
    if (refusal)
        search_note(resolver, binary, path, refusal);
    return refusal == NULL;
}

static void set_source(struct naming *naming, enum resolver_quality quality, const char *source,
                       const char *method)
{
    naming->quality = quality;
    naming->source = source;
    naming->method = method;
}

/* Tries what is left when no file has a .symtab. True when a listing took over. */
static bool replace_symtab(struct resolver *resolver, struct binary *binary, struct elf_file *code)
{
    struct naming *naming = &binary->naming;

    if (code && functions_add_mini_debug_info(&naming->functions, code) > 0) {
        set_source(naming, RESOLVER_ALL_NAMES, naming->code_path, "MiniDebugInfo");
        return false;
    }
    if (search_listings_by_name(resolver, binary, code))
        return true;
    search_server(resolver, binary);
    return false;
}

static bool open_code(struct naming *naming, struct elf_file *code)
{
    if (!naming->code_path || elf_file_init(code, naming->code_path))
        return false;
    functions_read_ranges(&naming->functions, code);
    return true;
}

static void name_from_files(struct resolver *resolver, struct binary *binary)
{
    struct naming *naming = &binary->naming;
    struct elf_file file;
    struct elf_file *code = open_code(naming, &file) ? &file : NULL;
    const bool listed = !naming->symbols_path && replace_symtab(resolver, binary, code);

    if (!listed && !code && open_code(naming, &file))
        code = &file; /* the server had it */
    if (naming->symbols_path)
        set_source(naming, RESOLVER_ALL_NAMES, naming->symbols_path, ".symtab");

    const char *path = code ? naming->code_path : naming->symbols_path;
    if (listed && code && binary->description.kind == RESOLVER_FILE)
        functions_add_table(&naming->functions, naming->table);
    else if (listed)
        path = NULL;
    if (path && place_elf(resolver, binary, path)) {
        const size_t exports = code ? functions_add_dynsym(&naming->functions, code) : 0;
        functions_finish(&naming->functions, code);
        naming->table = &naming->functions.table;
        if (naming->quality == RESOLVER_NO_NAMES)
            set_source(naming, exports ? RESOLVER_SOME_NAMES : RESOLVER_NO_NAMES, path,
                       exports ? ".dynsym" : "unwind tables");
    } else if (!listed) {
        set_source(naming, RESOLVER_NO_NAMES, NULL, NULL);
    }
    if (code)
        elf_file_deinit(code);
}

static const char *remedy_for(const struct binary *binary)
{
    const struct resolver_binary *description = &binary->description;

    switch (description->kind) {
    case RESOLVER_KERNEL:
    case RESOLVER_MODULE:
        if (description->kernel_text == 0)
            return "record as root, with kernel.kptr_restrict below 2";
        return description->kind == RESOLVER_KERNEL
                   ? "give System.map, kallsyms or vmlinux with --rom"
                   : "give kallsyms with --rom, or the .ko file with --symbols";
    case RESOLVER_ANONYMOUS:
        return "let the runtime write /tmp/perf-PID.map, as node --perf-basic-prof does";
    case RESOLVER_SYMBIAN:
        return "give the ROFS .symbol file with --rom, or its .map with --symbols";
    case RESOLVER_RAW:
        return description->symbian ? "give the ROM's .symbol file with --rom"
                                    : "record with --binaries, or give a ROM file with --rom";
    case RESOLVER_FILE:
        break;
    default:
        return "";
    }
    if (binary->naming.table)
        return "give its unstripped build or debug file with --symbols";
    if (description->identity.kind == IDENTITY_NONE)
        return "give the device's build with --symbols to use it unchecked";
    return "give the device's build with --sysroot, --symbols or --rom";
}

static void warn_of_other_build(struct resolver *resolver, const struct binary *binary)
{
    const struct identity *identity = &binary->description.identity;
    const char *text = resolver_keep_format(
        resolver, "%s is another build than the recorded %s (%s %s) and is not used; %s",
        binary->naming.other_build, text_file_name(binary->description.path),
        identity->kind == IDENTITY_CHECKSUM ? "no build ID, code checksum" : "build ID",
        identity_hex(identity).text, binary->naming.remedy);

    resolver_warn(resolver, text);
}

static void search_linux(struct resolver *resolver, struct binary *binary)
{
    struct naming *naming = &binary->naming;

    /* Even a ROM file's names leave the code and the lines to be found. */
    const bool listed = search_listings_by_identity(resolver, binary, false);
    search_elf_files(resolver, binary);
    if (listed)
        return;
    name_from_files(resolver, binary);
    if (!naming->table)
        search_listings_by_identity(resolver, binary, true);
}

void search_binary(struct resolver *resolver, struct binary *binary)
{
    const uint32_t kind = binary->description.kind;
    struct naming *naming = &binary->naming;

    naming->searched = true;
    naming->identity = binary->description.identity;
    if (kind == RESOLVER_SYMBIAN || binary->description.symbian)
        search_symbian(resolver, binary);
    else if (kind <= RESOLVER_MODULE || kind == RESOLVER_RAW)
        search_linux(resolver, binary);
    if (naming->quality == RESOLVER_ALL_NAMES)
        return;
    naming->remedy = remedy_for(binary);
    if (naming->other_build && !binary->carried.any_named)
        warn_of_other_build(resolver, binary);
}
