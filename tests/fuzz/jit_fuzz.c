/* The recorder's look-up in a JIT map, which the profiled program wrote. The input is the addresses
 * to ask about, after their length in bytes, and then the map. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sorted.h"
#include "device/sampler/jit_map.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_QUERIES = 16
};

/* The answer does not depend on what else is asked. */
static void check_answer(const struct jit_map *map, const struct jit_query *query,
                         struct arena *names)
{
    struct jit_query alone = { .address = query->address };

    jit_map_look_up(map, &alone, 1, names);
    FUZZ_REQUIRE(alone.size == query->size);
    if (query->size == 0)
        return;
    FUZZ_REQUIRE(query->start <= query->address && query->address - query->start < query->size);
    FUZZ_REQUIRE(query->name[0] != '\0' && !strchr(query->name, '\n'));
    FUZZ_REQUIRE(alone.start == query->start && strcmp(alone.name, query->name) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct cursor addresses = fuzz_take_part(&in);
    struct jit_query queries[MOST_QUERIES];
    struct arena names = { 0 };
    size_t count = 0;

    while (count < MOST_QUERIES && addresses.left >= sizeof(uint64_t))
        queries[count++] = (struct jit_query){ .address = cursor_le(&addresses, sizeof(uint64_t)) };
    qsort(queries, count, sizeof queries[0], sorted_compare);
    fuzz_write_file("perf-1.map", fuzz_take(&in, SIZE_MAX));

    /* The present folder stands for the process's /tmp. */
    struct jit_map map = { .pid = 1,
                           .own_pid = 1,
                           .user = geteuid(),
                           .has_temp_dir = true,
                           .temp_dir_fd = fuzz_folder_fd() };
    jit_map_look_up(&map, queries, count, &names);
    for (size_t i = 0; i < count; i++)
        check_answer(&map, &queries[i], &names);
    arena_deinit(&names);
    return 0;
}
