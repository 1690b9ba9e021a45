/* Symbol listings of every kind, on the PC and on the device. An input is a mode, then the file. */
#include <stdlib.h>
#include <string.h>

#include "device/sampler/kallsyms.h"
#include "symbols/text/listing.h"
#include "symbols/text/symbol_line.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/naming.h"

enum {
    MODE_KIND = 7,
    MODE_SYMBIAN = 8,
    MODE_ARM = 16,
    MODE_KERNEL_TEXT = 32,
    MODE_ON_DEVICE = 64,
    MOST_BINARIES = 3,
};

static void check_table(const struct symbol_table *table)
{
    for (size_t i = 0; i < table->symbols.count; i++) {
        const uint64_t address = table->symbols.items[i].address;
        const struct symbol *found = symbol_table_find(table, address);
        FUZZ_REQUIRE(i == 0 || table->symbols.items[i - 1].address < address);
        FUZZ_REQUIRE(!found || (found->name && address - found->address < found->size));
    }
}

/* Asks for a binary that is like the listed one, so that the search gets far. */
static void ask_for(struct resolver *resolver, struct listing_binary *listed, uint8_t mode)
{
    const uint32_t kind = mode & MODE_KIND;
    const struct resolver_binary binary = {
        .kind = kind <= RESOLVER_SYMBIAN ? kind : RESOLVER_RAW,
        .path = listed->path,
        .identity = listed->build_id.kind != IDENTITY_NONE ? listed->build_id : listed->checksum,
        .arch = mode & MODE_ARM ? "arm" : "amd64",
        .symbian = (mode & MODE_SYMBIAN) != 0,
        .kernel_text = mode & MODE_KERNEL_TEXT ? listed->kernel_text : 0,
        .load_address = listed->base,
    };

    check_table(listing_table(listed, (mode & MODE_ARM) != 0));
    naming_ask(resolver, &binary);
}

static void read_on_pc(const char *path, uint8_t mode)
{
    struct error err;
    struct listing *listing = listing_open(path, &err);

    if (!listing)
        return;
    struct resolver *resolver = resolver_open();
    FUZZ_REQUIRE(resolver != NULL);
    resolver_add_rom(resolver, path, &err);
    for (size_t i = 0; i < MIN_OF(listing->binaries.count, MOST_BINARIES); i++)
        ask_for(resolver, &listing->binaries.items[i], mode);
    resolver_close(resolver);
    listing_close(listing);
}

static void read_on_device(char *text, size_t size)
{
    FILE *listing = fmemopen(text, size, "r");
    struct kallsyms_function function;
    struct kallsyms table = { 0 };
    struct symbol_line symbol;

    if (!listing)
        return;
    kallsyms_text_start(listing);
    rewind(listing);
    kallsyms_init(&table, listing);
    fclose(listing);
    for (char *line; (line = strsep(&text, "\n"));) {
        const uint64_t address = strtoull(line, NULL, 16) + 1;
        if (kallsyms_find(&table, address, strchr(line, '[') != NULL, &function))
            FUZZ_REQUIRE(address - function.start < function.size);
        if (symbol_line_parse_jit(line, &symbol))
            fuzz_touch(symbol.name);
    }
    kallsyms_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const uint8_t mode = cursor_u8(&in);
    const struct cursor file = fuzz_take(&in, SIZE_MAX);

    if (mode & MODE_ON_DEVICE) {
        char *text = fuzz_text(file);
        read_on_device(text, file.left);
        free(text);
    } else {
        read_on_pc(fuzz_write_file("app.map", file), mode);
    }
    return 0;
}
