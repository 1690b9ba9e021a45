/* Where binaries were loaded (ITT). */
#include "base/sorted.h"
#include "base/text.h"
#include "format/symbian/import.h"

struct load_reader {
    struct import *import;
    struct hash_map binary_ids; /* by path */
    ARRAY(struct record_binary *) binaries;
    struct hash_map open_loads; /* by address, size and binary, to an index plus one */
};

static const struct record_binary *binary_of(struct load_reader *reader, const char *path)
{
    struct import *import = reader->import;
    const uint32_t id = hash_map_get(&reader->binary_ids, (uintptr_t)path, 0);

    if (id != 0 && id <= reader->binaries.count)
        return reader->binaries.items[id - 1];
    struct record_binary *binary = arena_alloc(&import->things, sizeof *binary);
    struct record_binary **slot = binary ? ARRAY_PUSH(&reader->binaries) : NULL;
    if (!slot)
        return NULL;
    *slot = binary;
    *binary = (struct record_binary){ .id = (uint32_t)reader->binaries.count,
                                      .kind = BINARY_SYMBIAN,
                                      .path = path };
    import_put(import, &(struct record){ .type = RECORD_BINARY, .binary = *binary });
    return hash_map_put(&reader->binary_ids, (uintptr_t)path, 0, binary->id) ? binary : NULL;
}

/* With times, a record that equals a current load is its unload; without, it is a repetition. */
static bool take_record(struct load_reader *reader, struct cursor record, bool has_time)
{
    struct import *import = reader->import;
    const size_t numbers_size = has_time ? 12 : 8;

    if (record.left < numbers_size)
        return true;
    const char *path = import_text(import, &record, record.left - numbers_size);
    const uint64_t address = cursor_le32(&record);
    const uint64_t size = cursor_le32(&record);
    const uint64_t time_ms = has_time ? cursor_le32(&record) : 0;
    const struct record_binary *binary = binary_of(reader, path);
    if (!binary)
        return false;

    const uint64_t key = address << 32 | size;
    const uint32_t open = hash_map_get(&reader->open_loads, key, binary->id);
    if (open != 0 && has_time) {
        import->loads.items[open - 1].unload_ms = time_ms;
        hash_map_remove(&reader->open_loads, key, binary->id);
    }
    if (open != 0)
        return true;
    struct code_load *load = ARRAY_PUSH(&import->loads);
    if (!load)
        return false;
    const uint32_t id = (uint32_t)import->loads.count;
    *load = (struct code_load){
        .start = address,
        .load_ms = time_ms,
        .unload_ms = UINT64_MAX,
        .mapping = { .id = id, .binary = binary, .start = address, .length = size },
    };
    import->longest_load = MAX_OF(import->longest_load, size);
    return hash_map_put(&reader->open_loads, key, binary->id, id);
}

static void put_mapping(struct import *import, struct code_load *load)
{
    load->mapping.time_ns = load->load_ms * NS_PER_MS;
    /* A duration of 0 would say that it was never unloaded. */
    if (load->unload_ms != UINT64_MAX)
        load->mapping.duration_ns = load->unload_ms > load->load_ms
                                        ? (load->unload_ms - load->load_ms) * NS_PER_MS
                                        : NS_PER_US;
    import_put(import, &(struct record){ .type = RECORD_MAPPING, .mapping = load->mapping });
}

void loads_put(struct import *import)
{
    struct load_reader reader = { .import = import };
    struct cursor records;
    const char *tag = import_stream(import, STREAM_ITT, &records);
    const bool has_time = text_starts_with(tag, "Bappea_ITT_V2.");

    /* Older streams hold sampled instructions instead. */
    if (!has_time && !text_starts_with(tag, "Bappea_ITT_V1.2"))
        return;
    while (records.left > 0 && !import->failed) {
        const struct cursor record = cursor_slice(&records, cursor_u8(&records));
        if (records.failed)
            break;
        import_check(import, take_record(&reader, record, has_time));
    }
    for (size_t i = 0; i < import->loads.count; i++)
        put_mapping(import, &import->loads.items[i]);
    ARRAY_SORT(&import->loads, sorted_compare);
    hash_map_deinit(&reader.binary_ids);
    hash_map_deinit(&reader.open_loads);
    ARRAY_DEINIT(&reader.binaries);
}

const struct record_mapping *loads_find(const struct import *import, uint32_t address,
                                        uint64_t time_ms)
{
    const struct record_mapping *any = NULL;
    const struct record_mapping *timely = NULL;
    size_t count = 0;

    for (size_t i = SORTED_RANK(&import->loads, address); i > 0; i--) {
        const struct code_load *load = &import->loads.items[i - 1];
        if (address - load->start >= import->longest_load)
            break;
        if (address - load->start >= load->mapping.length)
            continue;
        count++;
        any = &load->mapping;
        if (load->load_ms <= time_ms && time_ms < load->unload_ms &&
            (!timely || load->mapping.id < timely->id))
            timely = &load->mapping;
    }
    /* Binaries that were there from the start bear the time at which they were listed. */
    return count == 1 ? any : timely;
}
