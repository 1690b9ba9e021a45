/* The identity of an ELF file. docs/symbols.md defines the checksum. Each function gives
 * IDENTITY_NONE when there is none or the file is broken, and leaves the file's position alone. */
#ifndef SYMBOLS_ELF_ELF_IDENTITY_H
#define SYMBOLS_ELF_ELF_IDENTITY_H

#include "base/identity.h"
#include "symbols/elf/elf_image.h"

/* The build ID alone, for a few small reads. */
struct identity elf_identity_build_id(int fd);
/* The build ID, or else the checksum, which reads all of the code, up to 256 MiB. */
struct identity elf_identity(int fd);
/* The build ID among notes in this machine's byte order, such as those of /sys/kernel/notes. */
struct identity elf_identity_from_notes(const void *notes, size_t size);

/* The two kinds, of an open image. Notes in sections count only once the sections are read. */
struct identity elf_identity_image_build_id(const struct elf_image *image);
struct identity elf_identity_image_checksum(const struct elf_image *image);

#endif
