/* Finds the description of one function in .eh_frame or .debug_frame without reading the rest. */
#ifndef SYMBOLS_ELF_RULE_FRAMES_H
#define SYMBOLS_ELF_RULE_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "symbols/elf/rule_span.h"

enum {
    RULE_FRAMES_ROW_BYTES = 8,
    RULE_FRAMES_GUIDE_SLOTS = 1024,
};

/* A section and its index. A zeroed one describes nothing. */
struct rule_frames {
    struct rule_span entries;
    /* Sorted pairs of signed 32-bit numbers, as in .eh_frame_hdr: a function's address less
     * `address_base`, and its entry's position less `position_base`. */
    struct rule_span rows;
    uint64_t address_base;
    uint64_t position_base;
    /* NULL, or RULE_FRAMES_GUIDE_SLOTS zeroed numbers, in which searches remember the rows that
     * they all start with. That spares a large table most of its reads. */
    int32_t *guide;
    uint8_t word_size;
    bool debug; /* in the dialect of .debug_frame */
};

/* A frame description entry, joined with its common entry. */
struct rule_description {
    uint64_t start;
    uint64_t length;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    struct rule_span initial_instructions;
    struct rule_span instructions;
};

/* Takes the index from .eh_frame_hdr and gives the address of .eh_frame, or 0 for a damaged header.
 * The caller then sets `entries` to the bytes from there on. `rows` stays empty if the header has
 * no index that we know. */
uint64_t rule_frames_use_header(struct rule_frames *frames, const struct rule_span *header);

/* Builds the index in the empty buffer `rows`, which must outlive `frames`. False when memory runs
 * out or the section has more than `max_entries`. Damage ends the index early. */
bool rule_frames_build_index(struct rule_frames *frames, size_t max_entries, struct buffer *rows);

bool rule_frames_find(const struct rule_frames *frames, uint64_t address,
                      struct rule_description *out);

#endif
