#include "symbols/elf/rule_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "base/file.h"

static const char magic[8] = { 'P', 'I', 'U', 'N', 'W', 'I', 'N', 'D' };

enum {
    VERSION = 1,
    HEADER_BYTES = 64,
    CRC_BYTES = 4,
    MAX_FILE_BYTES = 64 << 20,
};

static bool make_path(char path[PATH_MAX], const char *dir, const struct identity *identity)
{
    const int length = snprintf(path, PATH_MAX, "%s/%s.unwind", dir, identity_hex(identity).text);

    errno = ENAMETOOLONG;
    return length > 0 && length < PATH_MAX;
}

static Elf_Data *find_debug_frame(Elf *elf)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && strcmp(name, ".zdebug_frame") == 0)
            return elf_compress_gnu(section, 0, 0) < 0 ? NULL : elf_getdata(section, NULL);
        if (!name || strcmp(name, ".debug_frame") != 0)
            continue;
        if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
            return NULL;
        return elf_getdata(section, NULL);
    }
    return NULL;
}

static void encode(const struct rule_frames *frames, const struct identity *identity,
                   enum rule_machine machine, struct buffer *out)
{
    uint8_t identity_bytes[IDENTITY_MAX_BYTES] = { 0 };

    memcpy(identity_bytes, identity->bytes, identity->size);
    buffer_put(out, magic, sizeof(magic));
    buffer_put_le32(out, VERSION);
    buffer_put_le16(out, rule_abi_of(machine)->elf_machine);
    buffer_put_u8(out, identity->kind);
    buffer_put_u8(out, identity->size);
    buffer_put(out, identity_bytes, sizeof(identity_bytes));
    buffer_put_le32(out, (uint32_t)frames->address_base);
    buffer_put_le32(out, (uint32_t)(frames->address_base >> 32));
    buffer_put_le32(out, (uint32_t)frames->rows.size);
    buffer_put_le32(out, (uint32_t)frames->entries.size);
    buffer_put(out, frames->rows.memory, (size_t)frames->rows.size);
    buffer_put(out, frames->entries.memory, (size_t)frames->entries.size);
    if (!out->failed)
        buffer_put_le32(out, (uint32_t)crc32(0, out->bytes, (uInt)out->size));
}

/* The file appears whole or not at all, since a recorder may be reading the folder. */
static int save(const struct buffer *contents, const char *path, struct error *err)
{
    char draft[PATH_MAX + 16];

    (void)snprintf(draft, sizeof(draft), "%s.%d", path, (int)getpid());
    const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool saved = fd >= 0 && file_write_all(fd, contents->bytes, contents->size) == 0;
    if (fd >= 0)
        saved = close(fd) == 0 && saved && rename(draft, path) == 0;
    if (saved)
        return 1;
    error_set(err, "cannot write %s: %s; give --unwind-dir a writable folder with free space", path,
              strerror(errno));
    if (fd >= 0)
        unlink(draft);
    return -1;
}

static int write_rules(const Elf_Data *section, const struct identity *identity,
                       enum rule_machine machine, const char *path, struct error *err)
{
    struct rule_frames frames = { .entries = rule_span_of_memory(section->d_buf, section->d_size),
                                  .word_size = rule_abi_of(machine)->word_size,
                                  .debug = true };
    struct buffer rows = { 0 };
    struct buffer contents = { 0 };
    int result = 0;

    if (!rule_frames_build_index(&frames, SIZE_MAX, &rows)) {
        result = error_no_memory(err);
    } else if (rows.size + section->d_size > MAX_FILE_BYTES - HEADER_BYTES - CRC_BYTES) {
        result = error_set(err,
                           "its unwind rules take more than %d MB; build it with "
                           "-funwind-tables instead",
                           MAX_FILE_BYTES >> 20);
    } else if (rows.size > 0) {
        encode(&frames, identity, machine, &contents);
        result = contents.failed ? error_no_memory(err) : save(&contents, path, err);
    }
    buffer_deinit(&rows);
    buffer_deinit(&contents);
    return result;
}

int rule_file_write(int fd, const struct identity *identity, const char *dir, struct error *err)
{
    char path[PATH_MAX];
    GElf_Ehdr header;
    int result = 0;

    if (identity->kind == IDENTITY_NONE)
        return 0;
    if (!make_path(path, dir, identity))
        return error_set(err, "the path of --unwind-dir is too long; choose a shorter one");
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf && gelf_getehdr(elf, &header) && header.e_type != ET_REL) {
        const enum rule_machine machine =
            rule_machine_of(header.e_machine, header.e_ident[EI_CLASS], header.e_ident[EI_DATA]);
        const Elf_Data *section = machine == RULE_MACHINE_NONE ? NULL : find_debug_frame(elf);
        if (section && section->d_buf)
            result = write_rules(section, identity, machine, path, err);
    }
    elf_end(elf);
    return result;
}

static bool checksum_holds(const struct rule_span *file)
{
    const uint64_t end = file->size - CRC_BYTES;
    uLong crc = 0;
    uint32_t stored;

    for (uint64_t position = 0; position < end;) {
        uint8_t room[16384];
        const size_t count = (size_t)MIN_OF(sizeof(room), end - position);
        if (file_read_at(file->fd, room, count, position) != (ssize_t)count)
            return false;
        crc = crc32(crc, room, (uInt)count);
        position += count;
    }
    return rule_span_number_at(file, end, CRC_BYTES, &stored) && stored == crc;
}

static bool decode(const struct rule_span *file, const struct identity *identity,
                   enum rule_machine machine, struct rule_frames *out)
{
    uint8_t room[HEADER_BYTES];
    struct cursor header = rule_span_peek(file, 0, room, sizeof(room));
    const uint8_t *found_magic = cursor_take(&header, sizeof(magic));
    const uint32_t version = cursor_le32(&header);
    const uint16_t elf_machine = cursor_le16(&header);
    const uint8_t identity_kind = cursor_u8(&header);
    const uint8_t identity_size = cursor_u8(&header);
    const uint8_t *identity_bytes = cursor_take(&header, IDENTITY_MAX_BYTES);
    const uint64_t address_base = cursor_le(&header, 8);
    const uint64_t row_bytes = cursor_le32(&header);
    const uint64_t entry_bytes = cursor_le32(&header);

    if (header.failed || memcmp(found_magic, magic, sizeof(magic)) != 0 || version != VERSION ||
        elf_machine != rule_abi_of(machine)->elf_machine)
        return false;
    if (identity_kind != identity->kind || identity_size != identity->size ||
        memcmp(identity_bytes, identity->bytes, identity->size) != 0)
        return false;
    if (file->size != HEADER_BYTES + row_bytes + entry_bytes + CRC_BYTES ||
        file->size > MAX_FILE_BYTES || !checksum_holds(file))
        return false;
    *out = (struct rule_frames){
        .rows = rule_span_part(file, HEADER_BYTES, row_bytes),
        .entries = rule_span_part(file, HEADER_BYTES + row_bytes, entry_bytes),
        .address_base = address_base,
        .word_size = rule_abi_of(machine)->word_size,
        .debug = true,
    };
    return true;
}

int rule_file_open(const char *dir, const struct identity *identity, enum rule_machine machine,
                   struct rule_blocks *blocks, struct rule_frames *out)
{
    char path[PATH_MAX];
    int fd = make_path(path, dir, identity) ? file_open_regular(path) : -1;

    if (fd < 0)
        return -1;
    const struct rule_span file = rule_span_of_file(blocks, fd);
    if (!decode(&file, identity, machine, out)) {
        file_close(&fd);
        errno = EBADMSG;
    }
    return fd;
}
