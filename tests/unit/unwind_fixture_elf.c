/* Writes a fixture as an ELF file. */
#include <dwarf.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "tests/unit/unwind_fixture.h"

enum {
    LINKED_AT = 0x20000, /* the link-time address of the file's first byte */
    CODE_OFFSET = 0x400,
    SEGMENTS_OFFSET = 0x40,
    SECTIONS_OFFSET = 0x100,
    NAMES_OFFSET = 0x200,
    DEBUG_FRAME_NAME = 11,
};

static const char names[] = "\0.eh_frame\0.debug_frame";

struct extent {
    size_t offset;
    size_t size;
};

struct output {
    const struct fixture *fixture;
    struct buffer *file;
    size_t word;
    bool debug;
    struct extent frames;
    struct extent index; /* .eh_frame_hdr or .ARM.exidx */
};

static void put_word(struct buffer *to, size_t word, uint64_t value)
{
    buffer_put(to, &value, word);
}

static void pad_to(struct buffer *to, size_t size)
{
    while (to->size < size)
        buffer_put_u8(to, 0);
}

static void put_entry(struct buffer *frames, struct buffer *body)
{
    buffer_put_le32(frames, (uint32_t)body->size);
    buffer_put(frames, body->bytes, body->size);
    buffer_deinit(body);
}

static void put_common_entry(const struct output *output, struct buffer *frames)
{
    const struct rule_abi *abi = rule_abi_of(output->fixture->machine);
    const bool amd64 = output->fixture->machine == RULE_MACHINE_AMD64;
    struct buffer body = { 0 };

    buffer_put_le32(&body, output->debug ? UINT32_MAX : 0);
    buffer_put_u8(&body, 1);
    buffer_put(&body, output->debug ? "" : "zR", output->debug ? 1 : 3);
    buffer_put_u8(&body, 1);
    buffer_put_u8(&body, (uint8_t)(0x80 - output->word));
    buffer_put_u8(&body, amd64 ? AMD64_PC : abi->lr);
    if (!output->debug)
        buffer_put(&body, (uint8_t[]){ 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4 }, 2);
    buffer_put(&body, (uint8_t[]){ DW_CFA_def_cfa, abi->sp, amd64 ? 8 : 0 }, 3);
    if (amd64)
        buffer_put(&body, (uint8_t[]){ DW_CFA_offset | AMD64_PC, 1 }, 2);
    put_entry(frames, &body);
}

static void put_description(const struct output *output, const struct fixture_function *function,
                            struct buffer *frames)
{
    const size_t start = CODE_OFFSET + function->place;
    struct buffer body = { 0 };

    if (output->debug) {
        buffer_put_le32(&body, 0);
        put_word(&body, output->word, LINKED_AT + start);
        put_word(&body, output->word, function->size);
    } else {
        buffer_put_le32(&body, (uint32_t)frames->size + 4);
        buffer_put_le32(&body, (uint32_t)(start - (output->frames.offset + frames->size + 8)));
        buffer_put_le32(&body, function->size);
        buffer_put_u8(&body, 0);
    }
    buffer_put(&body, function->instructions, function->instruction_bytes);
    put_entry(frames, &body);
}

static void put_compressed(const struct output *output, const struct buffer *frames)
{
    uint8_t packed[1024];
    uLongf size = sizeof(packed);

    if (compress(packed, &size, frames->bytes, frames->size) != Z_OK)
        abort();
    put_word(output->file, output->word, ELFCOMPRESS_ZLIB);
    put_word(output->file, output->word, frames->size);
    put_word(output->file, output->word, 1);
    buffer_put(output->file, packed, size);
}

static void put_frames(struct output *output)
{
    const struct fixture *fixture = output->fixture;
    struct buffer *file = output->file;
    struct buffer frames = { 0 };

    output->index = (struct extent){ file->size, 12 + 8 * fixture->functions.count };
    output->frames.offset = (output->index.offset + output->index.size + 7) & ~(size_t)7;
    buffer_put(file, "\x01\x1b\x03\x3b", 4);
    buffer_put_le32(file, (uint32_t)(output->frames.offset - file->size));
    buffer_put_le32(file, (uint32_t)fixture->functions.count);
    put_common_entry(output, &frames);
    for (size_t i = 0; i < fixture->functions.count; i++) {
        const struct fixture_function *function = &fixture->functions.items[i];
        buffer_put_le32(file, (uint32_t)(CODE_OFFSET + function->place - output->index.offset));
        buffer_put_le32(file,
                        (uint32_t)(output->frames.offset + frames.size - output->index.offset));
        put_description(output, function, &frames);
    }
    pad_to(file, output->frames.offset);
    if (fixture->table == TABLE_DEBUG_FRAME_COMPRESSED)
        put_compressed(output, &frames);
    else
        buffer_put(file, frames.bytes, frames.size);
    output->frames.size = file->size - output->frames.offset;
    buffer_deinit(&frames);
}

/* A second word below FIXTURE_CODE_BYTES, other than 1, is the place of an .ARM.extab entry. */
static void put_exidx(struct output *output)
{
    const struct buffer *rows = &output->fixture->exidx;
    struct buffer *file = output->file;

    output->index = (struct extent){ file->size, rows->size };
    for (size_t i = 0; i < rows->size; i += 4) {
        uint32_t word;
        memcpy(&word, rows->bytes + i, sizeof(word));
        if (word != 1 && word < FIXTURE_CODE_BYTES)
            word = (uint32_t)(CODE_OFFSET + word - file->size) & INT32_MAX;
        buffer_put_le32(file, word);
    }
}

static void put_segment(const struct output *output, struct buffer *to, uint32_t type,
                        struct extent extent)
{
    put_word(to, output->word, type);
    put_word(to, output->word, extent.offset);
    put_word(to, output->word, LINKED_AT + extent.offset);
    put_word(to, output->word, 0);
    put_word(to, output->word, extent.size);
    put_word(to, output->word, extent.size);
    put_word(to, 8, 0);
}

static void put_section(const struct output *output, struct buffer *to, uint32_t name,
                        uint32_t type, struct extent extent)
{
    const bool compressed = name && output->fixture->table == TABLE_DEBUG_FRAME_COMPRESSED;

    buffer_put_le32(to, name);
    buffer_put_le32(to, type);
    put_word(to, output->word, compressed ? SHF_COMPRESSED : 0);
    put_word(to, output->word, LINKED_AT + extent.offset);
    put_word(to, output->word, extent.offset);
    put_word(to, output->word, extent.size);
    put_word(to, 8, 0);
    put_word(to, output->word, 1);
    put_word(to, output->word, 0);
}

static void put_file_header(const struct output *output, struct buffer *to)
{
    const struct fixture *fixture = output->fixture;
    const bool wide = output->word == 8;
    const bool sections = fixture->table != TABLE_EH_FRAME_WITHOUT_SECTIONS;

    buffer_put(to, ELFMAG, SELFMAG);
    buffer_put(to, (uint8_t[]){ wide ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB, EV_CURRENT }, 3);
    pad_to(to, EI_NIDENT);
    buffer_put_le16(to, ET_DYN);
    buffer_put_le16(to, rule_abi_of(fixture->machine)->elf_machine);
    buffer_put_le32(to, EV_CURRENT);
    put_word(to, output->word,
             fixture->entry_place ? LINKED_AT + CODE_OFFSET + fixture->entry_place : 0);
    put_word(to, output->word, SEGMENTS_OFFSET);
    put_word(to, output->word, sections ? SECTIONS_OFFSET : 0);
    buffer_put_le32(to, 0);
    buffer_put_le16(to, wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr));
    buffer_put_le16(to, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    buffer_put_le16(to, 2);
    buffer_put_le16(to, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    buffer_put_le16(to, sections ? 3 : 0);
    buffer_put_le16(to, sections ? 1 : 0);
}

static uint32_t index_type(const struct fixture *fixture)
{
    if (fixture->exidx.size > 0)
        return PT_ARM_EXIDX;
    if (fixture->table == TABLE_EH_FRAME || fixture->table == TABLE_EH_FRAME_WITHOUT_SECTIONS)
        return PT_GNU_EH_FRAME;
    return PT_NULL;
}

static void put_headers(const struct output *output)
{
    struct buffer headers = { 0 };

    put_file_header(output, &headers);
    pad_to(&headers, SEGMENTS_OFFSET);
    put_segment(output, &headers, PT_LOAD, (struct extent){ 0, output->file->size });
    put_segment(output, &headers, index_type(output->fixture), output->index);
    pad_to(&headers,
           SECTIONS_OFFSET + (output->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)));
    put_section(output, &headers, 0, SHT_STRTAB, (struct extent){ NAMES_OFFSET, sizeof(names) });
    if (output->fixture->table != TABLE_NONE)
        put_section(output, &headers, output->debug ? DEBUG_FRAME_NAME : 1, SHT_PROGBITS,
                    output->frames);
    pad_to(&headers, NAMES_OFFSET);
    buffer_put(&headers, names, sizeof(names));
    memcpy(output->file->bytes, headers.bytes, headers.size);
    buffer_deinit(&headers);
}

void fixture_encode(const struct fixture *fixture, struct buffer *out)
{
    struct output output = {
        .fixture = fixture,
        .file = out,
        .word = rule_abi_of(fixture->machine)->word_size,
        .debug =
            fixture->table == TABLE_DEBUG_FRAME || fixture->table == TABLE_DEBUG_FRAME_COMPRESSED,
    };

    pad_to(out, CODE_OFFSET);
    buffer_put(out, fixture->code, sizeof(fixture->code));
    if (fixture->exidx.size > 0)
        put_exidx(&output);
    else if (fixture->table != TABLE_NONE)
        put_frames(&output);
    put_headers(&output);
}
