#include "symbols/firmware.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/elf/elf_identity.h"
#include "symbols/elf/rule_file.h"
#include "symbols/file_tree.h"
#include "symbols/resolver_state.h"

/* One build of a binary, however many copies of it there are. */
struct member {
    const char *path;
    const char *device_path;
    enum placement placement;
    bool has_code;
    struct identity build_id;
    struct identity checksum;
    ARRAY(const char *) links;
};

struct firmware {
    struct resolver *resolver; /* finds each binary's debug file among all the others */
    ARRAY(struct member) members;
    struct hash_map member_numbers; /* by the hash of the identity */
    ARRAY(struct listing *) kernel_maps;
    bool has_kernel;
    ARRAY(const char *) warnings;
    const char *root; /* of the current walk */
    size_t found;     /* in it */
};

struct firmware *firmware_open(void)
{
    struct firmware *firmware = calloc(1, sizeof *firmware);

    if (firmware && (firmware->resolver = resolver_open()))
        return firmware;
    free(firmware);
    return NULL;
}

void firmware_close(struct firmware *firmware)
{
    if (!firmware)
        return;
    for (size_t i = 0; i < firmware->members.count; i++)
        ARRAY_DEINIT(&firmware->members.items[i].links);
    for (size_t i = 0; i < firmware->kernel_maps.count; i++)
        listing_close(firmware->kernel_maps.items[i]);
    ARRAY_DEINIT(&firmware->members);
    ARRAY_DEINIT(&firmware->kernel_maps);
    ARRAY_DEINIT(&firmware->warnings);
    hash_map_deinit(&firmware->member_numbers);
    resolver_close(firmware->resolver);
    free(firmware);
}

const char *firmware_warning(const struct firmware *firmware, size_t index)
{
    return index < firmware->warnings.count ? firmware->warnings.items[index] : NULL;
}

static bool leave_out(struct firmware *firmware, const char *path, const char *reason)
{
    const char **warning = ARRAY_PUSH(&firmware->warnings);

    if (warning)
        *warning = resolver_keep_format(firmware->resolver, "%s is left out: %s", path, reason);
    return warning != NULL;
}

/* The identity that a recorder gives the binary. */
static const struct identity *identity_of(const struct member *member)
{
    return member->build_id.kind != IDENTITY_NONE ? &member->build_id : &member->checksum;
}

static bool add_link(struct member *member, const char *device_path)
{
    const char *name = text_file_name(device_path);

    if (member->placement != PLACEMENT_FIXED ||
        strcmp(name, text_file_name(member->device_path)) == 0)
        return true;
    const char **link = ARRAY_PUSH(&member->links);
    if (link)
        *link = name;
    return link != NULL;
}

static bool add_member(struct firmware *firmware, const struct member *found)
{
    const struct identity *identity = identity_of(found);
    const uint64_t key = hash_bytes(identity, sizeof *identity);
    const uint32_t number = hash_map_get(&firmware->member_numbers, key, 0);
    struct member *member = number ? &firmware->members.items[number - 1] : NULL;

    firmware->found++;
    firmware->has_kernel |= found->placement == PLACEMENT_KERNEL;
    if (member && member->has_code)
        return !found->has_code || add_link(member, found->device_path);
    if (!member)
        member = ARRAY_PUSH(&firmware->members);
    if (!member)
        return false;
    *member = *found;
    return number ||
           hash_map_put(&firmware->member_numbers, key, 0, (uint32_t)firmware->members.count);
}

/* Debian's /boot/System.map is only a note on where to get the real one, so a file that is no
 * kernel listing is passed over. */
static bool add_kernel_map(struct firmware *firmware, const char *path)
{
    struct error err;
    struct listing *listing = listing_open(path, &err);
    const bool is_kernel = listing && listing->binaries.count > 0 &&
                           listing->binaries.items[0].placement == PLACEMENT_KERNEL;
    struct listing **slot = is_kernel ? ARRAY_PUSH(&firmware->kernel_maps) : NULL;

    if (!slot) {
        listing_close(listing);
        return !is_kernel;
    }
    *slot = listing;
    firmware->found++;
    return true;
}

static bool add_file(struct firmware *firmware, const char *path, const char *device_path)
{
    struct elf_file file;
    const char *failure = elf_file_init(&file, path);

    if (failure && strcmp(failure, ELF_FILE_NOT_ELF) != 0)
        return leave_out(firmware, path, failure);
    if (failure) {
        const bool may_be_map = !firmware->root || strstr(text_file_name(path), "System.map");
        return !may_be_map || add_kernel_map(firmware, path);
    }
    const struct member found = {
        .path = resolver_keep(firmware->resolver, path),
        .device_path = resolver_keep(firmware->resolver, device_path),
        .placement = elf_file_placement(&file),
        .has_code = file.has_code,
        .build_id = file.build_id,
        .checksum =
            file.has_code ? elf_identity_image_checksum(&file.image) : (struct identity){ 0 },
    };
    const bool has_layout = elf_file_layout(&file).count > 0;
    elf_file_deinit(&file);
    if (found.placement == PLACEMENT_UNKNOWN || !has_layout)
        return true;
    if (identity_of(&found)->kind == IDENTITY_NONE)
        return !found.has_code || leave_out(firmware, path, "it has no build ID or readable code");
    return add_member(firmware, &found);
}

/* A program such as BusyBox runs under the names of the links to it. */
static bool add_symbolic_link(struct firmware *firmware, const char *device_path)
{
    char target[PATH_MAX];

    if (!file_tree_resolve(firmware->root, device_path, target))
        return true;
    const char *kept = resolver_keep(firmware->resolver, target);
    for (size_t i = 0; i < firmware->members.count; i++) {
        struct member *member = &firmware->members.items[i];
        if (member->path == kept)
            return add_link(member, resolver_keep(firmware->resolver, device_path));
    }
    return true;
}

static const char *device_path_of(const struct firmware *firmware, const char *path)
{
    return path + (strcmp(firmware->root, "/") == 0 ? 0 : strlen(firmware->root));
}

static bool visit_file(void *context, const char *path, bool is_link)
{
    return is_link || add_file(context, path, device_path_of(context, path));
}

static bool visit_link(void *context, const char *path, bool is_link)
{
    return !is_link || add_symbolic_link(context, device_path_of(context, path));
}

static int add_folder(struct firmware *firmware, const char *path, struct error *err)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    firmware->root = resolver_keep_format(firmware->resolver, "%.*s", (int)length, path);
    if (file_tree_walk(firmware->root, (struct file_tree_visitor){ visit_file, firmware }, err) <
            0 ||
        file_tree_walk(firmware->root, (struct file_tree_visitor){ visit_link, firmware }, err) < 0)
        return -1;
    if (firmware->found == 0)
        return error_set(err, "%s: no ELF binary is in it; give the firmware's root folder", path);
    return catalog_add_folder(&firmware->resolver->catalog, path, err);
}

int firmware_add(struct firmware *firmware, const char *path, struct error *err)
{
    struct stat status;

    firmware->root = NULL;
    firmware->found = 0;
    if (stat(path, &status) < 0)
        return error_set(err, "%s: %s; check the path", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(firmware, path, err);
    if (!add_file(firmware, path, path))
        return error_no_memory(err);
    if (firmware->found == 0)
        return error_set(err,
                         "%s: not a whole ELF program, library or kernel, nor a System.map; "
                         "give one of those, or the firmware's root folder",
                         path);
    return catalog_add_file(&firmware->resolver->catalog, path, err);
}

/* No name may break its line. */
static void write_text(FILE *out, const char *before, const char *text)
{
    char clean[DEMANGLE_MAX_BYTES];

    text_copy(clean, sizeof clean, text);
    text_clean(clean);
    fprintf(out, "%s%s\n", before, clean);
}

static void write_functions(FILE *out, const struct symbol_table *table,
                            struct firmware_totals *totals)
{
    char room[DEMANGLE_MAX_BYTES];

    fputc('\n', out);
    for (size_t i = 0; i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        fprintf(out, "%08" PRIx64 "    %04" PRIx64, symbol->address, symbol->size);
        write_text(out, "    ", symbol->name[0] ? demangle(symbol->name, room) : LISTING_UNNAMED);
        totals->functions += symbol->name[0] != '\0';
    }
    totals->binaries++;
}

static void write_member(FILE *out, const struct member *member, const struct naming *naming,
                         struct firmware_totals *totals)
{
    const bool stripped = naming->quality != RESOLVER_ALL_NAMES;

    write_text(out, "\nFrom    ", member->device_path);
    fprintf(out, "Kind    %s%s\n", listing_placement_word(member->placement),
            stripped ? " stripped" : "");
    if (member->build_id.kind != IDENTITY_NONE)
        fprintf(out, "Identity build-id %s\n", identity_hex(&member->build_id).text);
    if (member->checksum.kind != IDENTITY_NONE)
        fprintf(out, "Identity checksum %s\n", identity_hex(&member->checksum).text);
    if (member->placement == PLACEMENT_KERNEL)
        fprintf(out, "Text    %08" PRIx64 "\n", naming->functions.kernel_text);
    for (size_t i = 0; i < naming->layout.count; i++) {
        const struct code_extent *extent = &naming->layout.extents[i];
        fprintf(out, "Segment %08" PRIx64 " %08" PRIx64 " %08" PRIx64 "\n", extent->offset,
                extent->address, extent->size);
    }
    for (size_t i = 0; i < member->links.count; i++)
        write_text(out, "Link    ", member->links.items[i]);
    write_functions(out, naming->table, totals);
    totals->stripped += stripped;
}

static void write_kernel_map(FILE *out, struct listing *listing, struct firmware_totals *totals)
{
    struct listing_binary *kernel = &listing->binaries.items[0];

    write_text(out, "\nFrom    ", text_file_name(listing->path));
    fprintf(out, "Kind    %s\nText    %08" PRIx64 "\n", listing_placement_word(PLACEMENT_KERNEL),
            kernel->kernel_text);
    write_functions(out, listing_table(kernel, false), totals);
}

static int write_rules(const struct member *member, const struct naming *naming, const char *dir,
                       struct firmware_totals *totals, struct error *err)
{
    const char *path = naming->lines_path ? naming->lines_path : naming->symbols_path;

    if (member->placement != PLACEMENT_FIXED && member->placement != PLACEMENT_MOVABLE)
        return 0;
    int fd = file_open_regular(path ? path : member->path);
    const int written = fd < 0 ? 0 : rule_file_write(fd, identity_of(member), dir, err);
    file_close(&fd);
    totals->rule_files += written > 0;
    return written < 0 ? -1 : 0;
}

int firmware_write(struct firmware *firmware, FILE *out, const char *unwind_dir,
                   struct firmware_totals *totals, struct error *err)
{
    *totals = (struct firmware_totals){ 0 };
    for (size_t i = 0; i < firmware->members.count; i++) {
        const struct member *member = &firmware->members.items[i];
        const struct resolver_binary description = { .kind = RESOLVER_FILE,
                                                     .path = member->path,
                                                     .identity = *identity_of(member),
                                                     .arch = "" };
        struct binary *binary = resolver_searched_binary(
            firmware->resolver, resolver_add_binary(firmware->resolver, &description));
        if (!binary)
            return error_no_memory(err);
        if (binary->naming.table)
            write_member(out, member, &binary->naming, totals);
        if (unwind_dir && write_rules(member, &binary->naming, unwind_dir, totals, err) < 0)
            return -1;
        resolver_forget_naming(&binary->naming);
    }
    /* A System.map has no identity, so it is only the second choice. */
    for (size_t i = 0; !firmware->has_kernel && i < firmware->kernel_maps.count; i++)
        write_kernel_map(out, firmware->kernel_maps.items[i], totals);
    return 0;
}
