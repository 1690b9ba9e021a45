#include "device/unwind/binaries.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/unwind/cfi.h"
#include "symbols/elf/rule_file.h"

enum {
    MAX_BINARIES = 32,
    /* A file that one process cannot give may be had through the next, at some cost. */
    REQUESTS_BETWEEN_RETRIES = 64,
};

struct binary {
    uint32_t id; /* 0: the slot is free */
    int fd;
    int rule_fd;
    unsigned requests_until_retry;
    void *refusing_process;
    uint64_t last_use;
    struct image image;
};

struct binaries {
    struct unwind_host host;
    char *rule_dir;
    struct rule_blocks *blocks;
    struct cfi_cache cfi_cache;
    uint64_t clock;
    struct binary slots[MAX_BINARIES];
};

static void release(struct binary *binary)
{
    if (!binary->id)
        return;
    image_deinit(&binary->image);
    file_close(&binary->fd);
    file_close(&binary->rule_fd);
    *binary = (struct binary){ 0 };
}

struct binaries *binaries_open(const struct unwind_host *host, const char *rule_dir)
{
    struct binaries *binaries = calloc(1, sizeof(*binaries));

    if (!binaries)
        return NULL;
    binaries->host = *host;
    binaries->rule_dir = strdup(rule_dir ? rule_dir : "");
    binaries->blocks = rule_blocks_open();
    if (!binaries->rule_dir || !binaries->blocks) {
        binaries_close(binaries);
        return NULL;
    }
    return binaries;
}

void binaries_close(struct binaries *binaries)
{
    if (!binaries)
        return;
    for (size_t i = 0; i < MAX_BINARIES; i++)
        release(&binaries->slots[i]);
    rule_blocks_close(binaries->blocks);
    free(binaries->rule_dir);
    free(binaries);
}

void binaries_forget(struct binaries *binaries, uint32_t binary)
{
    for (size_t i = 0; i < MAX_BINARIES; i++) {
        if (binaries->slots[i].id == binary)
            release(&binaries->slots[i]);
    }
}

/* Releases others, the least recently used first, until the indexes fit their budget. */
static void make_room(struct binaries *binaries, const struct binary *newest)
{
    for (;;) {
        struct binary *oldest = NULL;
        size_t held = 0;
        for (struct binary *slot = binaries->slots; slot < binaries->slots + MAX_BINARIES; slot++) {
            const size_t bytes = image_held_bytes(&slot->image);
            held += bytes;
            if (bytes > 0 && slot != newest && (!oldest || slot->last_use < oldest->last_use))
                oldest = slot;
        }
        if (held <= IMAGE_MAX_HELD_BYTES || !oldest)
            return;
        release(oldest);
    }
}

static void attach_rule_file(struct binaries *binaries, struct binary *binary,
                             const struct identity *identity)
{
    const struct unwind_host *host = &binaries->host;
    struct image *image = &binary->image;

    if (!binaries->rule_dir[0] || !identity || identity->kind == IDENTITY_NONE ||
        image->machine == RULE_MACHINE_NONE)
        return;
    binary->rule_fd = rule_file_open(binaries->rule_dir, identity, image->machine, binaries->blocks,
                                     &image->debug_frame);
    if (binary->rule_fd < 0 && errno != ENOENT && host->warn) {
        struct error warning;
        error_set(&warning,
                  "cannot use %s/%s.unwind: %s; write it again with piview mksym --unwind-dir",
                  binaries->rule_dir, identity_hex(identity).text,
                  errno == EBADMSG ? "it is damaged or of another version" : strerror(errno));
        host->warn(host->context, warning.message);
    }
}

static void load(struct binaries *binaries, struct binary *binary, void *process,
                 const struct unwind_mapping *mapping)
{
    binary->fd = binaries->host.open_binary(binaries->host.context, process, binary->id);
    if (binary->fd < 0) {
        binary->requests_until_retry = REQUESTS_BETWEEN_RETRIES;
        binary->refusing_process = process;
        return;
    }
    const struct rule_span file = rule_span_of_file(binaries->blocks, binary->fd);
    image_init(&binary->image, &file);
    binary->image.cfi_cache = &binaries->cfi_cache;
    attach_rule_file(binaries, binary, mapping->identity);
    make_room(binaries, binary);
}

static struct binary *take_slot(struct binaries *binaries, uint32_t id)
{
    struct binary *oldest = binaries->slots;

    for (struct binary *slot = binaries->slots; slot < binaries->slots + MAX_BINARIES; slot++) {
        if (slot->id == id)
            return slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    release(oldest);
    *oldest = (struct binary){ .id = id, .fd = -1, .rule_fd = -1 };
    return oldest;
}

const struct image *binaries_image_of(struct binaries *binaries, void *process,
                                      const struct unwind_mapping *mapping)
{
    if (!mapping->binary)
        return NULL;
    struct binary *binary = take_slot(binaries, mapping->binary);
    binary->last_use = ++binaries->clock;
    if (binary->fd < 0 &&
        (process != binary->refusing_process || binary->requests_until_retry-- == 0))
        load(binaries, binary, process, mapping);
    return binary->fd < 0 ? NULL : &binary->image;
}
