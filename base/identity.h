/* What tells one build of a binary from every other. */
#ifndef BASE_IDENTITY_H
#define BASE_IDENTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    IDENTITY_MAX_BYTES = 32
};

/* The values are stored in recordings. */
enum identity_kind {
    IDENTITY_NONE = 0,
    IDENTITY_BUILD_ID = 1, /* the GNU build ID; of a longer one, the first IDENTITY_MAX_BYTES */
    IDENTITY_CHECKSUM = 2, /* of the code bytes, for binaries without a build ID */
};

struct identity {
    uint8_t kind;
    uint8_t size;
    uint8_t bytes[IDENTITY_MAX_BYTES];
};

struct identity_text {
    char text[2 * IDENTITY_MAX_BYTES + 1];
};

/* No bytes give IDENTITY_NONE. */
struct identity identity_make(enum identity_kind kind, const void *bytes, size_t size);
/* An identity of kind IDENTITY_NONE matches nothing, not even another such. */
bool identity_matches(const struct identity *a, const struct identity *b);
/* The bytes in lower-case hex; "" for none. */
struct identity_text identity_hex(const struct identity *identity);

#endif
