/* The functions of a vDSO, which exists only in the device's memory. */
#ifndef SYMBOLS_ELF_ELF_VDSO_H
#define SYMBOLS_ELF_ELF_VDSO_H

#include "base/arena.h"
#include "symbols/elf/elf_image.h"

struct elf_vdso_function {
    uint64_t offset; /* from the start of the image */
    uint64_t size;
    const char *name; /* "" when only its extent is known */
};

/* A zeroed list is empty. */
struct elf_vdso {
    ARRAY(struct elf_vdso_function) functions; /* sorted by offset, without overlaps */
    struct arena names;
};

/* Lists each export under its best alias. Where an export only jumps to a static function, that
 * function takes the export's name too. The other unwind ranges have no name. `bytes` need not
 * outlive the call. False when it is no ELF image or memory runs out; deinit in either case. */
bool elf_vdso_init(struct elf_vdso *vdso, const void *bytes, size_t size);
void elf_vdso_deinit(struct elf_vdso *vdso);

/* The function that holds `offset`, or NULL. */
const struct elf_vdso_function *elf_vdso_find(const struct elf_vdso *vdso, uint64_t offset);

#endif
