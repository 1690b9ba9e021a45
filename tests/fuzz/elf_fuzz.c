/* An ELF file, through all of our own readers of one. Source lines and instructions are left out,
 * since libbfd reads those. */
#include "base/file.h"
#include "device/unwind/unwind.h"
#include "symbols/elf/elf_identity.h"
#include "symbols/elf/elf_vdso.h"
#include "symbols/elf_file.h"
#include "symbols/firmware.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/naming.h"

#define PATH "input.so"

enum {
    LOADED_AT = 0x10000000,
    STACK_WORDS = 32,
    UNWOUND_PLACES = 8,
};

static bool find_mapping(void *context, void *process, uint64_t address, struct unwind_mapping *out)
{
    const size_t *size = context;

    (void)process;
    *out = (struct unwind_mapping){
        .start = LOADED_AT, .end = LOADED_AT + *size, .binary = 1, .handle = context
    };
    return address >= out->start && address < out->end;
}

static int open_binary(void *context, void *process, uint32_t binary)
{
    (void)context;
    (void)process;
    (void)binary;
    return file_open_regular(PATH);
}

static void unwind_through(const struct elf_image *image)
{
    size_t size = (size_t)image->size;
    const struct unwind_host host = { &size, find_mapping, open_binary, NULL };
    struct unwind_registers registers = {
        .machine = (uint8_t)rule_machine_of(image->machine, image->wide ? ELFCLASS64 : ELFCLASS32,
                                            ELFDATA2LSB),
    };
    uint64_t stack[STACK_WORDS];
    struct unwind_frame frames[STACK_WORDS];
    struct error err;
    struct unwinder *unwinder = unwind_open(&host, NULL, &err);
    uint64_t entry = 0;

    FUZZ_REQUIRE(unwinder != NULL);
    elf_image_address_to_offset(image, image->entry, &entry);
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = LOADED_AT + entry + 4 * i;
    for (size_t i = 0; i < UNWOUND_PLACES; i++) {
        const struct unwind_sample sample = { NULL, &registers, (uint8_t *)stack, sizeof stack,
                                              true };
        registers.pc = LOADED_AT + entry + 8 * i;
        unwind_stack(unwinder, &sample, frames, COUNT_OF(frames));
    }
    unwind_close(unwinder);
}

static void name_functions(const struct elf_file *file)
{
    struct resolver *resolver = resolver_open();
    const struct resolver_binary binary = {
        .kind = file->image.type == ET_REL ? RESOLVER_MODULE : RESOLVER_FILE,
        .path = PATH,
        .identity = elf_identity(file->image.fd),
        .arch = "",
    };
    struct error err;

    FUZZ_REQUIRE(resolver != NULL);
    resolver_add_symbols(resolver, PATH, &err);
    naming_ask(resolver, &binary);
    resolver_close(resolver);
}

static void write_rom_file(void)
{
    struct firmware *firmware = firmware_open();
    struct firmware_totals totals;
    struct error err;

    FUZZ_REQUIRE(firmware != NULL);
    if (firmware_add(firmware, PATH, &err) == 0)
        firmware_write(firmware, fuzz_nowhere(), NULL, &totals, &err);
    firmware_close(firmware);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_vdso vdso = { 0 };
    struct elf_file file;

    elf_identity_from_notes(data, size);
    if (elf_vdso_init(&vdso, data, size))
        elf_vdso_find(&vdso, size / 2);
    elf_vdso_deinit(&vdso);

    if (!elf_file_init(&file, fuzz_write_file(PATH, cursor_over(data, size)))) {
        unwind_through(&file.image);
        name_functions(&file);
        write_rom_file();
    }
    elf_file_deinit(&file);
    return 0;
}
