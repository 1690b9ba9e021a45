/* Memory (MEM) and thread priorities (PRI), which share one syntax of named objects. */
#include <string.h>

#include "base/text.h"
#include "format/symbian/import.h"

#define TOTAL_MEMORY_ID UINT32_C(0xbabbeaaa)

enum mode {
    MODE_NAMES = 0xaa,
    MODE_PRIORITY_NAMES = 0xbb,
    MODE_CREATED = 0xda,
    MODE_CHANGED = 0xdb,
    MODE_DELETED = 0xdc,
    MODE_SNAPSHOT = 0xdd,
    MODE_PRIORITIES = 0xee,
};

enum object_kind {
    OBJECT_THREAD,
    OBJECT_CHUNK,
    OBJECT_LIBRARY,
    OBJECT_OTHER,
};

struct object {
    uint32_t id;
    enum object_kind kind;
    const char *name;
    const struct record_process *owner; /* or NULL */
    const struct record_thread *thread; /* once it has had a priority */
    bool reused;                        /* its id was another's before */
    bool alive;
    uint64_t group; /* the last one that listed it */
    uint32_t size_bytes;
    uint32_t heap_bytes; /* of a thread, in the oldest versions */
    uint32_t times_mapped;
};

/* What the objects of one process add up to. */
struct usage {
    struct record_memory memory;
    bool changed;
};

struct object_reader {
    struct import *import;
    bool is_priorities;
    bool is_polled;    /* an object that a snapshot of its kind lacks is gone */
    bool has_prefixes; /* else every object is a thread */
    uint64_t time_ns;
    uint8_t mode;
    uint64_t group;
    unsigned kinds_in_group; /* a bit for each */
    bool has_total;
    ARRAY(struct object) objects;
    struct hash_map object_numbers;
    ARRAY(size_t) living;       /* indexes; some may have died since */
    ARRAY(struct usage) usages; /* by process id */
    ARRAY(uint32_t) changed_processes;
};

/* Adds the object to its process's sums, or with `sign` -1 takes it out. */
static void account(struct object_reader *reader, const struct object *object, int64_t sign)
{
    if (!object->owner || !object->alive)
        return;
    while (reader->usages.count <= object->owner->id) {
        if (!import_check(reader->import, ARRAY_PUSH(&reader->usages) != NULL))
            return;
    }
    struct usage *usage = &reader->usages.items[object->owner->id];
    const uint64_t size = (uint64_t)(sign * object->size_bytes);
    const uint64_t heap = (uint64_t)(sign * object->heap_bytes);
    usage->memory.process = object->owner;
    usage->memory.rss_bytes += size + heap;
    usage->memory.stack_bytes += object->kind == OBJECT_THREAD ? size : 0;
    usage->memory.heap_bytes +=
        object->kind == OBJECT_CHUNK && strcasestr(object->name, "heap") ? size : heap;
    uint32_t *changed = usage->changed ? NULL : ARRAY_PUSH(&reader->changed_processes);
    if (changed)
        *changed = object->owner->id;
    usage->changed = import_check(reader->import, usage->changed || changed);
}

static void put_usages(struct object_reader *reader)
{
    for (size_t i = 0; i < reader->changed_processes.count; i++) {
        struct usage *usage = &reader->usages.items[reader->changed_processes.items[i]];
        usage->memory.time_ns = reader->time_ns;
        import_put(reader->import,
                   &(struct record){ .type = RECORD_MEMORY, .memory = usage->memory });
        usage->memory.phase = PHASE_CHANGED;
        usage->changed = false;
    }
    reader->changed_processes.count = 0;
}

static void put_region(struct object_reader *reader, const struct object *object, uint32_t phase)
{
    static const char *const kinds[] = { "thread", "chunk", "library" };
    const struct record_region region = {
        .time_ns = reader->time_ns,
        .phase = phase,
        .process = object->owner,
        .kind = kinds[object->kind],
        .name = object->name,
        .object = object->id,
        .size_bytes = object->size_bytes,
        .resident_bytes = VALUE_UNKNOWN,
        .count = object->times_mapped,
    };

    import_put(reader->import, &(struct record){ .type = RECORD_REGION, .region = region });
}

static void end_object(struct object_reader *reader, struct object *object)
{
    if (object->alive)
        put_region(reader, object, PHASE_GONE);
    account(reader, object, -1);
    object->alive = false;
}

static struct object *find_object(const struct object_reader *reader, uint32_t id)
{
    const uint32_t number = hash_map_get(&reader->object_numbers, id, 0);

    return number ? &reader->objects.items[number - 1] : NULL;
}

static enum object_kind kind_of_name(const char *name)
{
    if (text_starts_with(name, "T_"))
        return OBJECT_THREAD;
    if (text_starts_with(name, "C_"))
        return OBJECT_CHUNK;
    return text_starts_with(name, "L_") ? OBJECT_LIBRARY : OBJECT_OTHER;
}

static void take_name(struct object_reader *reader, struct cursor entry)
{
    struct import *import = reader->import;
    struct object named = { .name = import_text(import, &entry, entry.left - 4) };

    named.id = cursor_le32(&entry);
    named.kind = reader->has_prefixes ? kind_of_name(named.name) : OBJECT_THREAD;
    if (reader->has_prefixes && named.kind != OBJECT_OTHER)
        named.name += strlen("T_");
    struct object *earlier = find_object(reader, named.id);
    if (earlier) {
        end_object(reader, earlier);
        named.reused = earlier->reused || strcmp(earlier->name, named.name) != 0;
    }
    const struct record_thread *sampled =
        named.kind == OBJECT_THREAD && !named.reused ? import_thread(import, named.id) : NULL;
    if (named.kind == OBJECT_THREAD || named.kind == OBJECT_CHUNK)
        named.owner = sampled ? sampled->process : import_owner(import, named.name);
    named.thread = sampled;

    struct object *object = ARRAY_PUSH(&reader->objects);
    if (object)
        *object = named;
    import_check(import, object && hash_map_put(&reader->object_numbers, named.id, 0,
                                                (uint32_t)reader->objects.count));
}

static void put_priority(struct object_reader *reader, struct object *object, uint16_t value)
{
    struct import *import = reader->import;
    const char *separator = strstr(object->name, "::");

    if (!object->thread)
        object->thread = import_add_thread(
            import, object->owner ? object->owner : import_owner(import, "[unknown]::"), object->id,
            separator ? separator + 2 : object->name);
    const struct record_priority priority = {
        .time_ns = reader->time_ns,
        .phase = object->group == 0 ? PHASE_FIRST : PHASE_CHANGED,
        .thread = object->thread,
        .policy = POLICY_SYMBIAN,
        .priority = value > 32768 ? value - 65536 : value,
    };
    object->group = reader->group;
    import_put(import, &(struct record){ .type = RECORD_PRIORITY, .priority = priority });
}

static void put_total(struct object_reader *reader, uint32_t total_bytes, uint32_t free_bytes)
{
    const struct record_system_memory memory = {
        .time_ns = reader->time_ns,
        .phase = reader->has_total ? PHASE_CHANGED : PHASE_FIRST,
        .used_bytes = total_bytes - MIN_OF(free_bytes, total_bytes),
        .free_bytes = free_bytes,
    };

    reader->has_total = true;
    import_put(reader->import,
               &(struct record){ .type = RECORD_SYSTEM_MEMORY, .system_memory = memory });
}

static void set_size(struct object_reader *reader, struct object *object, const uint32_t words[4])
{
    static const size_t size_word[] = {
        [OBJECT_THREAD] = 3, [OBJECT_CHUNK] = 2, [OBJECT_LIBRARY] = 0
    };
    const bool was_alive = object->alive;

    account(reader, object, -1);
    object->size_bytes = words[size_word[object->kind]];
    object->heap_bytes = reader->has_prefixes ? 0 : words[2];
    object->times_mapped = object->kind == OBJECT_LIBRARY ? words[1] : 0;
    object->group = reader->group;
    object->alive = reader->mode != MODE_DELETED;
    account(reader, object, 1);
    reader->kinds_in_group |= 1U << object->kind;
    if (!object->alive)
        put_region(reader, object, PHASE_GONE);
    else
        put_region(reader, object, was_alive ? PHASE_CHANGED : PHASE_FIRST);
    if (reader->is_polled && !was_alive) {
        size_t *index = ARRAY_PUSH(&reader->living);
        if (index)
            *index = (size_t)(object - reader->objects.items);
        import_check(reader->import, index != NULL);
    }
}

static void take_data(struct object_reader *reader, struct cursor entry)
{
    const uint32_t id = cursor_le32(&entry);
    struct object *object = find_object(reader, id);
    uint32_t words[4] = { 0 };

    for (size_t i = 0; !reader->is_priorities && i < COUNT_OF(words); i++)
        words[i] = cursor_le32(&entry);
    if (entry.failed)
        return;
    if (id == TOTAL_MEMORY_ID && !reader->is_priorities) {
        put_total(reader, words[0], words[2]);
        return;
    }
    if (!object || object->kind == OBJECT_OTHER)
        return;
    if (entry.left >= 2 && !reader->has_prefixes)
        put_priority(reader, object, cursor_le16(&entry));
    if (!reader->is_priorities)
        set_size(reader, object, words);
}

static void end_group(struct object_reader *reader)
{
    size_t kept = 0;

    for (size_t i = 0; reader->kinds_in_group != 0 && i < reader->living.count; i++) {
        struct object *object = &reader->objects.items[reader->living.items[i]];
        if ((reader->kinds_in_group >> object->kind & 1) && object->group != reader->group)
            end_object(reader, object);
        if (object->alive)
            reader->living.items[kept++] = reader->living.items[i];
    }
    if (reader->kinds_in_group != 0)
        reader->living.count = kept;
    put_usages(reader);
    reader->kinds_in_group = 0;
    reader->group++;
}

static void take_entry(struct object_reader *reader, struct cursor entry)
{
    if (reader->mode == MODE_NAMES || reader->mode == MODE_PRIORITY_NAMES)
        take_name(reader, entry);
    else if ((reader->mode >= MODE_CREATED && reader->mode <= MODE_SNAPSHOT) ||
             reader->mode == MODE_PRIORITIES)
        take_data(reader, entry);
}

/* An element's length tells what it is. */
static void read_elements(struct object_reader *reader, struct cursor records)
{
    reader->group = 1;
    while (records.left > 0 && !reader->import->failed) {
        struct cursor element = cursor_slice(&records, cursor_u8(&records));
        if (records.failed)
            break;
        if (element.left == 0) {
            end_group(reader);
        } else if (element.left == 1) {
            reader->mode = cursor_u8(&element);
        } else if (element.left == 4) {
            put_usages(reader);
            reader->time_ns = import_time_ns(reader->import, cursor_le32(&element));
        } else if (element.left > 4) {
            take_entry(reader, element);
        }
    }
    put_usages(reader);
    ARRAY_DEINIT(&reader->objects);
    ARRAY_DEINIT(&reader->living);
    ARRAY_DEINIT(&reader->usages);
    ARRAY_DEINIT(&reader->changed_processes);
    hash_map_deinit(&reader->object_numbers);
}

void memory_put(struct import *import)
{
    struct cursor records;
    const char *tag = import_stream(import, STREAM_MEM, &records);
    const char *version = text_starts_with(tag, "Bappea_V") ? tag + strlen("Bappea_V") : "";
    struct object_reader reader = {
        .import = import,
        .is_polled = strcmp(version, "2.02") < 0,
        .has_prefixes = strcmp(version, "1.56") >= 0,
    };

    if (strstr(version, "MEM"))
        read_elements(&reader, records);
}

void priorities_put(struct import *import)
{
    struct object_reader reader = { .import = import, .is_priorities = true };
    struct cursor records;

    if (strstr(import_stream(import, STREAM_PRI, &records), "PRI"))
        read_elements(&reader, records);
}
