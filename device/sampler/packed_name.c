#include "device/sampler/packed_name.h"

#include <string.h>

enum {
    CODE_BITS = 5,
    CODE_END = 0, /* 1 to 26 are the small letters */
    CODE_UNDERSCORE = 27,
    CODE_DOT = 28,
    CODE_ESCAPE = 31, /* a whole byte follows */
    BYTE_BITS = 8,
};

struct bits {
    uint32_t value;
    unsigned count;
};

static uint32_t code_of(char letter)
{
    if (letter >= 'a' && letter <= 'z')
        return (uint32_t)(letter - 'a' + 1);
    if (letter == '_')
        return CODE_UNDERSCORE;
    return letter == '.' ? CODE_DOT : CODE_ESCAPE;
}

void packed_name_put(struct buffer *out, const char *name)
{
    uint8_t *room = buffer_reserve(out, 2 * strlen(name) + 2);
    struct bits pending = { 0 };
    size_t size = 0;

    if (!room)
        return;
    for (; *name; name++) {
        const uint32_t code = code_of(*name);
        pending.value |= code << pending.count;
        pending.count += CODE_BITS;
        if (code == CODE_ESCAPE) {
            pending.value |= (uint32_t)(uint8_t)*name << pending.count;
            pending.count += BYTE_BITS;
        }
        for (; pending.count >= BYTE_BITS; pending.count -= BYTE_BITS) {
            room[size++] = (uint8_t)pending.value;
            pending.value >>= BYTE_BITS;
        }
    }
    room[size++] = (uint8_t)pending.value;
    if (pending.count + CODE_BITS > BYTE_BITS)
        room[size++] = CODE_END;
    out->size += size;
}

static uint32_t take_bits(struct cursor *in, struct bits *pending, unsigned count)
{
    if (pending->count < count) {
        pending->value |= (uint32_t)cursor_u8(in) << pending->count;
        pending->count += BYTE_BITS;
    }

    const uint32_t taken = pending->value & ((1U << count) - 1);
    pending->value >>= count;
    pending->count -= count;
    return taken;
}

void packed_name_take(struct cursor *in, char *name, size_t size)
{
    static const char letters[1 << CODE_BITS] = "\0abcdefghijklmnopqrstuvwxyz_.";
    struct bits pending = { 0 };

    for (size_t i = 0; i < size; i++) {
        const uint32_t code = take_bits(in, &pending, CODE_BITS);
        name[i] = letters[code];
        if (code == CODE_ESCAPE)
            name[i] = (char)take_bits(in, &pending, BYTE_BITS);
        if (name[i] == '\0')
            return;
    }
    in->failed = true;
}
