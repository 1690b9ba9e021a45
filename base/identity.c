#include "base/identity.h"

#include <string.h>

#include "base/array.h"

struct identity identity_make(enum identity_kind kind, const void *bytes, size_t size)
{
    struct identity identity = { .kind = IDENTITY_NONE };

    if (kind == IDENTITY_NONE || size == 0)
        return identity;
    identity.kind = (uint8_t)kind;
    identity.size = (uint8_t)MIN_OF(size, sizeof identity.bytes);
    memcpy(identity.bytes, bytes, identity.size);
    return identity;
}

bool identity_matches(const struct identity *a, const struct identity *b)
{
    return a->kind != IDENTITY_NONE && a->kind == b->kind && a->size == b->size &&
           memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct identity_text identity_hex(const struct identity *identity)
{
    static const char digits[] = "0123456789abcdef";
    struct identity_text result = { "" };

    for (size_t i = 0; i < identity->size; i++) {
        result.text[2 * i] = digits[identity->bytes[i] >> 4];
        result.text[2 * i + 1] = digits[identity->bytes[i] & 0xf];
    }
    return result;
}
