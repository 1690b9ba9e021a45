#include "analyzer/pack_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/string_pool.h"
#include "base/text.h"

#define KERNEL_PATH "[kernel]"
/* Above the ids of any recording, for the binaries and mappings that the copy adds. */
#define FIRST_ADDED_ID UINT32_C(0xf0000000)

/* What tells the keys of `image_numbers` apart. */
enum image_key {
    KEY_BINARY_ID,
    KEY_PROCESS_NAME, /* for addresses without a mapping; 0 stands for the kernel's */
    KEY_ADDED_PATH,
};

/* A binary as the resolver knows it, and as the copy will state it. */
struct image {
    struct resolver_binary description;
    uint32_t number;
    struct record_binary binary;
    struct record_mapping mapping; /* of an added binary; its offsets are addresses */
};

struct location {
    struct image *image;
    uint64_t offset;
    uint64_t address;
    bool known;
    struct resolver_function function;
    struct image *added; /* the binary that takes it over in the copy, or NULL */
};

struct pack_names {
    struct resolver *resolver;
    struct record_header header;
    struct string_pool texts;
    struct arena storage;
    ARRAY(struct image *) images;
    struct hash_map image_numbers;
    ARRAY(struct location) locations;
    struct hash_map location_numbers; /* by offset and image */
    struct pack_totals totals;
};

struct pack_names *pack_names_open(struct resolver *resolver)
{
    struct pack_names *names = calloc(1, sizeof *names);

    if (names)
        names->resolver = resolver;
    return names;
}

void pack_names_close(struct pack_names *names)
{
    if (!names)
        return;
    string_pool_deinit(&names->texts);
    arena_deinit(&names->storage);
    ARRAY_DEINIT(&names->images);
    ARRAY_DEINIT(&names->locations);
    hash_map_deinit(&names->image_numbers);
    hash_map_deinit(&names->location_numbers);
    free(names);
}

static const char *keep(struct pack_names *names, const char *text)
{
    return string_pool_text(&names->texts, string_pool_add(&names->texts, text));
}

static struct image *find_image(const struct pack_names *names, uint64_t key, enum image_key kind)
{
    const uint32_t number = hash_map_get(&names->image_numbers, key, kind);

    return number ? names->images.items[number - 1] : NULL;
}

static struct image *image_for(struct pack_names *names, uint64_t key, enum image_key key_kind,
                               uint32_t kind, const char *path)
{
    struct image *image = find_image(names, key, key_kind);

    if (image)
        return image;
    image = arena_alloc(&names->storage, sizeof *image);
    struct image **slot = image ? ARRAY_PUSH(&names->images) : NULL;
    if (!slot)
        return NULL;
    *slot = image;
    image->description = (struct resolver_binary){
        .kind = kind,
        .path = keep(names, path),
        .identity = kind == RESOLVER_KERNEL ? names->header.kernel_id : (struct identity){ 0 },
        .arch = names->header.arch,
        .symbian = strcmp(names->header.sampler, "symbian") == 0,
        .kernel_text = names->header.kernel_text,
    };
    const uint32_t count = (uint32_t)names->images.count;
    image->binary = (struct record_binary){
        .id = key_kind == KEY_BINARY_ID ? (uint32_t)key : FIRST_ADDED_ID + count,
        .kind = kind,
        .path = image->description.path,
    };
    image->number = resolver_add_binary(names->resolver, &image->description);
    return image->number && hash_map_put(&names->image_numbers, key, key_kind, count) ? image
                                                                                      : NULL;
}

static struct image *image_of_binary(struct pack_names *names, const struct record_binary *binary)
{
    struct image *image = image_for(names, binary->id, KEY_BINARY_ID, binary->kind, binary->path);

    if (image && binary->identity.kind != IDENTITY_NONE)
        image->binary.identity = image->description.identity = binary->identity;
    return image;
}

static struct image *image_of_frame(struct pack_names *names, const struct record_frame *frame,
                                    const struct record_thread *thread)
{
    const struct record_mapping *mapping = frame->mapping;

    if (!mapping && frame->kernel)
        return image_for(names, 0, KEY_PROCESS_NAME, RESOLVER_KERNEL, KERNEL_PATH);
    if (!mapping)
        return image_for(names, string_pool_add(&names->texts, thread->process->name),
                         KEY_PROCESS_NAME, RESOLVER_RAW, thread->process->name);
    struct image *image = image_of_binary(names, mapping->binary);
    if (image && image->description.load_address == 0)
        image->description.load_address = mapping->start - mapping->offset;
    return image;
}

static bool take_stack(struct pack_names *names, const struct record_frame *frame,
                       const struct record_thread *thread)
{
    for (; frame; frame = frame->caller) {
        struct image *image = image_of_frame(names, frame, thread);
        const uint64_t offset = record_frame_offset(frame) - frame->returns;
        if (!image)
            return false;
        if (hash_map_get(&names->location_numbers, offset, image->number))
            continue;
        struct location *location = ARRAY_PUSH(&names->locations);
        if (!location || !hash_map_put(&names->location_numbers, offset, image->number,
                                       (uint32_t)names->locations.count))
            return false;
        *location = (struct location){ .image = image,
                                       .offset = offset,
                                       .address = frame->address - frame->returns };
    }
    return true;
}

static bool take_symbol(struct pack_names *names, const struct record_symbol *symbol)
{
    const struct image *image = image_of_binary(names, symbol->binary);

    return image && resolver_add_name(names->resolver, image->number, symbol->offset, symbol->size,
                                      symbol->name);
}

static bool take_line(struct pack_names *names, const struct record_line *line)
{
    const struct image *image = image_of_binary(names, line->binary);
    const struct resolver_line level = { line->function, line->file, line->line };

    return image &&
           resolver_add_line(names->resolver, image->number, line->offset, line->depth, &level);
}

static bool take(struct pack_names *names, const struct record *record)
{
    switch (record->type) {
    case RECORD_HEADER:
        names->header = (struct record_header){ .kernel_text = record->header.kernel_text,
                                                .kernel_id = record->header.kernel_id,
                                                .arch = keep(names, record->header.arch),
                                                .sampler = keep(names, record->header.sampler) };
        return true;
    case RECORD_BINARY:
        return image_of_binary(names, &record->binary) != NULL;
    case RECORD_SAMPLE:
        return take_stack(names, record->sample.stack, record->sample.thread);
    case RECORD_OFF_CPU:
        return take_stack(names, record->off_cpu.stack, record->off_cpu.thread);
    case RECORD_HEAP_SITE:
        return take_stack(names, record->heap_site.stack, record->heap_site.thread);
    case RECORD_HEAP_LEAK:
        return take_stack(names, record->heap_leak.stack, record->heap_leak.thread);
    case RECORD_BAD_FREE:
        return take_stack(names, record->bad_free.stack, record->bad_free.thread);
    case RECORD_CALL:
        return take_stack(names, record->call.stack, record->call.thread) &&
               (record->call.site->address == 0 ||
                take_stack(names, record->call.site, record->call.thread));
    case RECORD_SYMBOL:
        return take_symbol(names, &record->symbol);
    case RECORD_LINE:
        return take_line(names, &record->line);
    default:
        return true;
    }
}

static int put_record(void *names, const struct record *record, struct error *err)
{
    return take(names, record) ? 0 : error_no_memory(err);
}

struct record_sink pack_names_sink(struct pack_names *names)
{
    return (struct record_sink){ put_record, names };
}

/* Names need a binary to belong to, so one is added where the recording has none or another. */
static bool add_binary_for(struct pack_names *names, struct location *location)
{
    const char *path = location->function.binary_path;
    const bool is_raw_kernel = location->image->binary.id >= FIRST_ADDED_ID &&
                               location->image->binary.kind == BINARY_KERNEL;

    if (path[0] == '\0' && !is_raw_kernel)
        return true;
    struct image *added = path[0] == '\0' ? location->image
                                          : image_for(names, string_pool_add(&names->texts, path),
                                                      KEY_ADDED_PATH, BINARY_ANONYMOUS, path);
    if (!added)
        return false;
    /* A return address lies one past the place that is named. */
    const uint64_t start =
        added->mapping.id ? MIN_OF(added->mapping.start, location->address) : location->address;
    const uint64_t end =
        MAX_OF(added->mapping.start + added->mapping.length, location->address + 2);
    added->mapping = (struct record_mapping){ .id = added->binary.id,
                                              .binary = &added->binary,
                                              .start = start,
                                              .length = end - start,
                                              .offset = start };
    location->added = added;
    return true;
}

int pack_names_resolve(struct pack_names *names, struct error *err)
{
    for (size_t i = 0; i < names->images.count; i++) {
        const struct image *image = names->images.items[i];
        resolver_update_binary(names->resolver, image->number, &image->description);
    }
    for (size_t i = 0; i < names->locations.count; i++) {
        struct location *location = &names->locations.items[i];
        location->known = resolver_find(names->resolver, location->image->number, location->offset,
                                        &location->function);
    }
    for (size_t i = 0; i < names->locations.count; i++) {
        if (!add_binary_for(names, &names->locations.items[i]))
            return error_no_memory(err);
    }
    return 0;
}

struct pack_place pack_names_place(const struct pack_names *names, const struct record_frame *frame,
                                   const struct record_thread *thread)
{
    const uint32_t process = frame->kernel || frame->mapping
                                 ? 0
                                 : string_pool_find(&names->texts, thread->process->name);
    const struct image *image = frame->mapping
                                    ? find_image(names, frame->mapping->binary->id, KEY_BINARY_ID)
                                    : find_image(names, process, KEY_PROCESS_NAME);
    const uint64_t offset = record_frame_offset(frame) - frame->returns;
    const uint32_t number =
        image ? hash_map_get(&names->location_numbers, offset, image->number) : 0;
    struct pack_place place = { .function = "", .mapping = frame->mapping };

    if (number != 0) {
        const struct location *location = &names->locations.items[number - 1];
        place.function = location->function.name;
        if (location->added)
            place.mapping = &location->added->mapping;
    }
    place.binary_path = place.mapping ? place.mapping->binary->path : "";
    return place;
}

/* A location as the copy states it. */
struct restated {
    struct record_symbol symbol;
    const struct location *location;
    uint64_t offset;
};

static struct restated restate(const struct location *location)
{
    const uint64_t offset = location->added ? location->address : location->offset;
    const struct image *image = location->added ? location->added : location->image;

    return (struct restated){
        .symbol = { .binary = &image->binary,
                    .offset = location->function.offset + (offset - location->offset),
                    .size = location->function.size,
                    .name = location->function.name },
        .location = location,
        .offset = offset,
    };
}

/* A function that lies within another starts later, and so it wins. */
static int compare_restated(const void *left, const void *right)
{
    const struct restated *a = left;
    const struct restated *b = right;

    if (a->symbol.binary != b->symbol.binary)
        return a->symbol.binary->id < b->symbol.binary->id ? -1 : 1;
    if (a->symbol.offset != b->symbol.offset)
        return a->symbol.offset < b->symbol.offset ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int put_symbol(const struct restated *restated, struct record_sink sink, struct error *err)
{
    struct record record = { .type = RECORD_SYMBOL, .symbol = restated->symbol };
    const uint64_t address = restated->location->function.address;
    char unnamed[32];

    if (record.symbol.name[0] == '\0' && address != record.symbol.offset) {
        text_format(unnamed, sizeof unnamed, RESOLVER_UNNAMED_PREFIX "%" PRIx64, address);
        record.symbol.name = unnamed;
    }
    return sink.put(sink.context, &record, err);
}

static int put_lines(struct pack_names *names, const struct restated *restated,
                     struct record_sink sink, struct error *err)
{
    struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH];
    const size_t count = resolver_lines(names->resolver, restated->location->image->number,
                                        restated->location->offset, lines);

    names->totals.named += restated->symbol.name[0] != '\0';
    names->totals.with_line += count > 0;
    for (uint32_t depth = 0; depth < count; depth++) {
        const struct record_line line = { .binary = restated->symbol.binary,
                                          .offset = restated->offset,
                                          .depth = depth,
                                          .line = lines[depth].line,
                                          .file = lines[depth].file,
                                          .function = lines[depth].function };
        if (sink.put(sink.context, &(struct record){ .type = RECORD_LINE, .line = line }, err) < 0)
            return -1;
    }
    return 0;
}

struct pack_totals pack_names_totals(const struct pack_names *names)
{
    return names->totals;
}

int pack_names_put(struct pack_names *names, struct record_sink sink, struct error *err)
{
    ARRAY(struct restated) list = { 0 };
    int result = ARRAY_RESERVE(&list, names->locations.count) ? 0 : error_no_memory(err);

    for (size_t i = 0; result == 0 && i < names->locations.count; i++) {
        if (names->locations.items[i].known)
            list.items[list.count++] = restate(&names->locations.items[i]);
    }
    names->totals.addresses = names->locations.count;
    ARRAY_SORT(&list, compare_restated);
    for (size_t i = 0; result == 0 && i < list.count; i++) {
        const struct restated *restated = &list.items[i];
        if (i == 0 || restated[-1].symbol.binary != restated->symbol.binary ||
            restated[-1].symbol.offset != restated->symbol.offset)
            result = put_symbol(restated, sink, err);
        if (result == 0)
            result = put_lines(names, restated, sink, err);
    }
    ARRAY_DEINIT(&list);
    return result;
}
