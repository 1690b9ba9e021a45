/* The symbol tables of an ELF file. The dynamic one is also found without section headers. */
#ifndef SYMBOLS_ELF_ELF_SYMBOLS_H
#define SYMBOLS_ELF_ELF_SYMBOLS_H

#include "symbols/elf/elf_image.h"

struct elf_symbol {
    const char *name; /* borrowed from the table; never NULL */
    uint64_t address; /* without the Thumb bit */
    uint64_t size;
    uint16_t section; /* an index, or SHN_... */
    uint8_t type;     /* STT_... */
    uint8_t binding;  /* STB_... */
    bool thumb;
};

/* A zeroed table is empty. */
struct elf_symbols {
    const struct elf_image *image;
    struct buffer entries;
    struct buffer names;
    size_t count;
};

/* Reads the table of `type`, SHT_SYMTAB or SHT_DYNSYM. False when it is absent or broken, or when
 * its entries or its names take more than `limit` bytes. Deinit it in either case. */
bool elf_symbols_init(struct elf_symbols *symbols, struct elf_image *image, uint32_t type,
                      size_t limit);
void elf_symbols_deinit(struct elf_symbols *symbols);

/* `index` must be below `count`. */
struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index);
/* True for a named function that the file defines. */
bool elf_symbol_is_function(const struct elf_symbol *symbol);

/* The value of a tag (DT_...) of the dynamic segment; 0 when it is absent. */
uint64_t elf_dynamic_value(const struct elf_image *image, uint64_t tag);

#endif
