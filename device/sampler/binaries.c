#include "device/sampler/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/sampler/procfs.h"
#include "symbols/elf/elf_identity.h"

/* Long enough for the file's first samples to be handled; short, as it keeps a card mounted. */
#define HOLD_NS (2 * NS_PER_S)

enum {
    MOST_HELD_FILES = 32,
    MOST_UNUSED = 256,
    LARGEST_VDSO_BYTES = 256 * 1024,
    MEMFD_CLOSE_ON_EXEC = 1,
};

/* What makes two mappings of one path the same binary. */
struct distinction {
    uint64_t path_hash;
    uint64_t detail;
    struct file_stamp stamp;
};

static void release_file(struct binaries *binaries, struct binary *binary)
{
    if (binary->fd >= 0 && binary->record.kind == BINARY_FILE) {
        file_close(&binary->fd);
        binaries->held_files--;
    }
}

static void binary_free(struct binary *binary)
{
    file_close(&binary->fd);
    elf_vdso_deinit(&binary->vdso);
    jit_map_deinit(&binary->jit);
    free(binary);
}

void binaries_deinit(struct binaries *binaries)
{
    for (size_t i = 0; i < binaries->table.entries.count; i++)
        binary_free(binaries->table.entries.items[i].object);
    object_map_deinit(&binaries->table);
}

static struct binary *add(struct binaries *binaries, uint64_t key, enum binary_kind kind,
                          const char *path)
{
    const size_t path_size = strlen(path) + 1;
    struct binary *binary = calloc(1, sizeof *binary + path_size);

    if (!binary || !object_map_add(&binaries->table, key, binary)) {
        free(binary);
        journal_fail_memory(binaries->journal);
        return NULL;
    }
    memcpy(binary->path, path, path_size);
    binary->record = (struct record_binary){ .id = ++binaries->last_id, .kind = kind };
    binary->record.path = binary->path;
    binary->users = 1;
    binary->fd = -1;
    return binary;
}

/* Binaries that are looked up have hashes with the top bit set; the others go by their ids. */
static uint64_t key_of(const char *path, uint64_t detail, const struct file_stamp *stamp)
{
    const struct distinction distinction = { hash_bytes(path, strlen(path)), detail, *stamp };

    return hash_bytes(&distinction, sizeof distinction) | UINT64_C(1) << 63;
}

static struct binary *use_known(const struct binaries *binaries, uint64_t key)
{
    struct binary *binary = object_map_get(&binaries->table, key);

    if (binary)
        binary_use(binary);
    return binary;
}

struct binary *binaries_create(struct binaries *binaries, enum binary_kind kind, const char *path,
                               const struct identity *identity)
{
    struct binary *binary = add(binaries, binaries->last_id + 1, kind, path);

    if (binary && identity)
        binary->record.identity = *identity;
    return binary;
}

bool binaries_is_generated(const struct event *event)
{
    static const char *const starts[] = {
        "//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage",
    };

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(event->text, starts[i]))
            return true;
    }
    return event->text[0] == '\0';
}

/* All processes of one word size share a vDSO, so ours serves where it is of that size. */
static void load_vdso(struct binary *binary, const struct event *event, bool is_ours)
{
    const size_t size = (size_t)MIN_OF(event->map.length, LARGEST_VDSO_BYTES);
    const uint64_t address = is_ours ? getauxval(AT_SYSINFO_EHDR) : event->map.start;
    const uint32_t pid = is_ours ? (uint32_t)getpid() : event->pid;
    uint8_t *image = malloc(size);

    if (image && procfs_read_memory(pid, address, image, size) == size &&
        elf_vdso_init(&binary->vdso, image, size)) {
        binary->fd = (int)syscall(SYS_memfd_create, "vdso", MEMFD_CLOSE_ON_EXEC);
        if (file_write_all(binary->fd, image, size) < 0)
            file_close(&binary->fd);
        else
            binary->record.identity = elf_identity_build_id(binary->fd);
    }
    free(image);
}

static struct binary *for_kernel_page(struct binaries *binaries, const struct event *event)
{
    const bool is_vdso = strcmp(event->text, "[vdso]") == 0;
    const bool is_wide = event->map.start > UINT32_MAX;
    const uint64_t key = key_of(event->text, is_wide, &(struct file_stamp){ 0 });
    struct binary *binary = use_known(binaries, key);

    if (!binary)
        binary = add(binaries, key, is_vdso ? BINARY_VDSO : BINARY_ANONYMOUS, event->text);
    if (binary && is_vdso && binary->vdso.functions.count == 0)
        load_vdso(binary, event, is_wide == (sizeof(void *) == sizeof(uint64_t)));
    return binary;
}

/* Processes vanish quickly, and their files with them. */
static void open_at_first_sight(struct binaries *binaries, struct binary *binary,
                                const struct mapped_place *place, bool is_new_mapping)
{
    struct identity *identity = &binary->record.identity;

    if (identity->kind != IDENTITY_NONE && !binaries->reads_files)
        return;

    int fd = mapped_file_open(place, &binary->stamp, identity);
    if (fd >= 0 && identity->kind == IDENTITY_NONE)
        *identity = elf_identity_build_id(fd);

    const bool is_needed = identity->kind == IDENTITY_NONE || binaries->reads_files;
    if (fd >= 0 && is_new_mapping && is_needed && binaries->held_files < MOST_HELD_FILES) {
        binary->fd = fd;
        binary->opened_ns = clock_now_ns();
        binaries->held_files++;
    } else {
        file_close(&fd);
    }
}

struct binary *binaries_for_mapping(struct binaries *binaries, const struct event *event)
{
    const struct event_map *map = &event->map;
    char path[PATH_MAX];

    if (event->text[0] == '[')
        return for_kernel_page(binaries, event);

    const struct mapped_place place = mapped_file_place(event, path);
    const bool has_build_id = map->build_id.kind != IDENTITY_NONE;
    const struct file_stamp stamp =
        has_build_id ? (struct file_stamp){ 0 } : mapped_file_stamp(&place, event);
    const uint64_t detail =
        has_build_id ? hash_bytes(map->build_id.bytes, map->build_id.size) : map->inode;
    const uint64_t key = key_of(path, detail, &stamp);
    struct binary *binary = use_known(binaries, key);

    if (binary)
        return binary;
    binary = add(binaries, key, BINARY_FILE, path);
    if (binary) {
        binary->record.identity = map->build_id;
        binary->stamp = stamp;
        open_at_first_sight(binaries, binary, &place, event->time_ns != 0);
    }
    return binary;
}

static int open_content(const struct binary *binary, const struct record_mapping *mapping)
{
    const struct mapped_place place = {
        .pid = mapping->process ? mapping->process->pid : 0,
        .start = mapping->start,
        .end = mapping->start + mapping->length,
        .path = binary->path,
    };

    if (binary->fd >= 0 &&
        (binary->stamp.inode == 0 || mapped_file_has_stamp(binary->fd, &binary->stamp)))
        return fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
    if (binary->record.kind != BINARY_FILE)
        return -1;
    return mapped_file_open(&place, &binary->stamp, &binary->record.identity);
}

int binaries_open_content(struct binaries *binaries, const struct binary *binary,
                          const struct record_mapping *mapping)
{
    errno = 0;

    const int fd = open_content(binary, mapping);
    if (fd < 0 && errno == EMFILE)
        journal_notice(binaries->journal, "too many files are open to read the programs, so stacks "
                                          "may be cut and names missing; raise ulimit -n");
    return fd;
}

void binaries_identify(struct binaries *binaries, struct binary *binary,
                       const struct record_mapping *mapping)
{
    if (binary->record.identity.kind != IDENTITY_NONE || binary->checksum_tried)
        return;
    binary->checksum_tried = true;

    int fd = binaries_open_content(binaries, binary, mapping);
    if (fd < 0)
        return;
    binary->record.identity = elf_identity(fd);
    file_close(&fd);
    journal_put(binaries->journal,
                &(struct record){ .type = RECORD_BINARY, .binary = binary->record });
}

void binaries_sweep(struct binaries *binaries)
{
    const uint64_t now_ns = clock_now_ns();
    size_t unused = 0;

    for (size_t i = binaries->table.entries.count; i > 0; i--) {
        const struct object_entry entry = binaries->table.entries.items[i - 1];
        struct binary *binary = entry.object;
        const bool may_return =
            binary->record.kind == BINARY_FILE || binary->record.kind == BINARY_VDSO;

        if (now_ns - binary->opened_ns > HOLD_NS)
            release_file(binaries, binary);
        if (binary->users > 0 || (may_return && ++unused <= MOST_UNUSED))
            continue;
        if (binaries->forget)
            binaries->forget(binaries->forget_context, binary->record.id);
        release_file(binaries, binary);
        object_map_remove(&binaries->table, entry.key);
        binary_free(binary);
    }
}
