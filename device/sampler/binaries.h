/* The binaries that the recorded processes map, each with its identity. */
#ifndef DEVICE_SAMPLER_BINARIES_H
#define DEVICE_SAMPLER_BINARIES_H

#include "base/object_map.h"
#include "device/sampler/jit_map.h"
#include "device/sampler/journal.h"
#include "device/sampler/mapped_file.h"
#include "symbols/elf/elf_vdso.h"

struct binary {
    struct record_binary record;
    uint32_t users;
    struct file_stamp stamp;
    bool checksum_tried;
    int fd; /* a new file for a moment, in case it is deleted; a vDSO's image for good; or -1 */
    uint64_t opened_ns;
    struct elf_vdso vdso;
    struct jit_map jit; /* of a process's generated code */
    char path[];
};

/* A zeroed table with its journal set is empty. Running out of memory fails the journal. */
struct binaries {
    struct journal *journal;
    bool reads_files; /* the unwinder will ask for them */
    struct object_map table;
    uint32_t last_id;
    uint32_t held_files;
    /* Told of each binary that is dropped; may be NULL. */
    void (*forget)(void *context, uint32_t id);
    void *forget_context;
};

void binaries_deinit(struct binaries *binaries);

/* True when an EVENT_MAP is of memory without a file, which is the process's own. */
bool binaries_is_generated(const struct event *event);
/* Each of these two counts the caller among the binary's users; NULL when memory runs out. */
struct binary *binaries_for_mapping(struct binaries *binaries, const struct event *event);
struct binary *binaries_create(struct binaries *binaries, enum binary_kind kind, const char *path,
                               const struct identity *identity);

static inline void binary_use(struct binary *binary)
{
    binary->users++;
}

static inline void binary_release(struct binary *binary)
{
    if (binary)
        binary->users--;
}

/* A new descriptor of the binary's content, or -1. `mapping` is any of its mappings. */
int binaries_open_content(struct binaries *binaries, const struct binary *binary,
                          const struct record_mapping *mapping);
/* Works out the checksum of a file that has no build ID, once, and states it. */
void binaries_identify(struct binaries *binaries, struct binary *binary,
                       const struct record_mapping *mapping);
/* Closes the files that were held, and drops unused binaries when there are many. */
void binaries_sweep(struct binaries *binaries);

#endif
