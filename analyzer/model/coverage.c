#include "analyzer/model/coverage.h"

#include <string.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/names.h"
#include "analyzer/model/view_parts.h"
#include "base/text.h"
#include "symbols/instrumented.h"

struct coverer {
    struct coverage *coverage;
    struct profile *profile;
    struct matcher matcher;
    struct hash_map row_numbers; /* by function */
    struct id_set processes, run_images, mapped_binaries, plain_binaries;
    uint32_t image; /* whose functions are being visited */
    bool failed;
};

/* NULL when it does not pass, or memory runs out. */
static struct covered *row_of(struct coverer *coverer, uint32_t image, uint64_t offset)
{
    struct profile *profile = coverer->profile;
    const uint32_t id = names_function_at(profile, image, offset);
    /* Of functions that are not known, each address is one. */
    const uint64_t place = profile_function(profile, id)->address == 0 ? offset : 0;
    const uint32_t known = hash_map_get(&coverer->row_numbers, place, id);

    if (known != 0)
        return &coverer->coverage->rows.items[known - 1];
    if (!matcher_passes(&coverer->matcher, BY_FUNCTION, id))
        return NULL;
    struct covered *row = ARRAY_PUSH(&coverer->coverage->rows);
    if (!row ||
        !hash_map_put(&coverer->row_numbers, place, id, (uint32_t)coverer->coverage->rows.count)) {
        coverer->failed = true;
        return NULL;
    }
    const struct source_line line = *profile_line(profile, names_own_line(profile, image, offset));
    const struct function *function = profile_function(profile, id);
    *row = (struct covered){
        .function = id,
        .binary = function->binary,
        .name = function->name,
        .binary_path = profile_binary(profile, function->binary)->path,
        .file = profile_source_path(profile, line.file),
        .line = line.line,
    };
    return row;
}

static void take_calls(struct coverer *coverer, struct view_times times)
{
    const struct profile *profile = coverer->profile;

    for (size_t i = 0; i < profile->exact.calls.count; i++) {
        const struct exact_call *call = &profile->exact.calls.items[i];
        const struct location *location = store_location_of(profile, call->site.stack);
        const struct call_totals totals = exact_call_between(call, times.from_ns, times.to_ns);
        const uint32_t process = profile_thread(profile, call->site.thread)->process;
        if (!matcher_passes_owner(&coverer->matcher, &call->site))
            continue;
        coverer->failed |= !id_set_put(&coverer->processes, process, true) ||
                           !id_set_put(&coverer->run_images, location->image, true);
        struct covered *row = call_totals_are_zero(totals)
                                  ? NULL
                                  : row_of(coverer, location->image, location->offset);
        if (row) {
            row->count += totals.count;
            row->ran = true;
        }
    }
}

/* A library counts even when none of its functions ran. */
static void note_mapped_binaries(struct coverer *coverer)
{
    size_t count = 0;
    const struct code_map *maps = profile_code_maps(coverer->profile, &count);

    for (size_t i = 0; i < count; i++) {
        if (maps[i].process != ID_NONE && id_set_has(&coverer->processes, maps[i].process))
            coverer->failed |= !id_set_put(&coverer->mapped_binaries, maps[i].binary, true);
    }
}

static void take_function(void *context, const struct resolver_function *function)
{
    struct coverer *coverer = context;

    row_of(coverer, coverer->image, function->offset);
}

static void take_image(struct coverer *coverer, uint32_t number)
{
    struct profile *profile = coverer->profile;
    const struct image *image = &profile->images.items[number];
    const bool has_run = id_set_has(&coverer->run_images, number);
    const bool is_mapped =
        image->kind == RESOLVER_FILE && id_set_has(&coverer->mapped_binaries, image->binary);

    if ((!has_run && !is_mapped) || !matcher_passes(&coverer->matcher, BY_BINARY, image->binary))
        return;
    coverer->image = number;
    const enum instrumented_basis basis = instrumented_visit(
        profile->resolver, names_resolver_number(profile, number), has_run, take_function, coverer);
    if (basis == INSTRUMENTED_BY_NAME)
        coverer->failed |= !id_set_put(&coverer->coverage->guessed, image->binary, true);
    else if (basis == INSTRUMENTED_NOT_KNOWN && has_run)
        coverer->failed |= !id_set_put(&coverer->coverage->partial, image->binary, true);
    else if (basis == INSTRUMENTED_NONE)
        coverer->failed |= !id_set_put(&coverer->plain_binaries, image->binary, true);
}

static int compare_rows(const void *left, const void *right)
{
    const struct covered *a = left;
    const struct covered *b = right;
    int order = strcmp(text_file_name(a->binary_path), text_file_name(b->binary_path));

    if (order == 0)
        order = strcmp(a->binary_path, b->binary_path);
    if (order == 0)
        order = strcmp(a->file, b->file);
    if (order == 0)
        order = (a->line > b->line) - (a->line < b->line);
    return order != 0 ? order : strcmp(a->name, b->name);
}

/* A library's inline function reports itself when it is inlined into instrumented code, but that
 * says nothing of how much of the library ran. */
static void tidy_rows(struct coverage *coverage, const struct id_set *plain_binaries)
{
    struct covered *rows = coverage->rows.items;
    size_t kept = 0;

    for (size_t i = 0; i < coverage->rows.count; i++) {
        if (id_set_has(plain_binaries, rows[i].binary))
            continue;
        if (kept > 0 && rows[i].line != 0 && compare_rows(&rows[kept - 1], &rows[i]) == 0) {
            rows[kept - 1].count += rows[i].count;
            rows[kept - 1].ran |= rows[i].ran;
        } else {
            rows[kept++] = rows[i];
        }
    }
    coverage->rows.count = kept;
}

bool coverage_init(struct coverage *coverage, struct profile *profile, const struct filter *filter)
{
    const struct view_request request = { .profile = profile, .filter = filter };
    struct coverer coverer = { coverage, profile,
                               .matcher = { .profile = profile, .filter = filter } };

    *coverage = (struct coverage){ 0 };
    take_calls(&coverer, view_times(&request));
    note_mapped_binaries(&coverer);
    for (uint32_t image = 0; image < profile->images.count && !coverer.failed; image++)
        take_image(&coverer, image);
    if (coverer.failed)
        coverage->rows.count = 0;
    ARRAY_SORT(&coverage->rows, compare_rows);
    tidy_rows(coverage, &coverer.plain_binaries);

    matcher_deinit(&coverer.matcher);
    hash_map_deinit(&coverer.row_numbers);
    id_set_deinit(&coverer.processes);
    id_set_deinit(&coverer.run_images);
    id_set_deinit(&coverer.plain_binaries);
    id_set_deinit(&coverer.mapped_binaries);
    return !coverer.failed && !profile->failed;
}

void coverage_deinit(struct coverage *coverage)
{
    ARRAY_DEINIT(&coverage->rows);
    id_set_deinit(&coverage->partial);
    id_set_deinit(&coverage->guessed);
}

size_t coverage_run_end(const struct coverage *coverage, size_t first, bool by_file)
{
    const struct covered *rows = coverage->rows.items;
    size_t end = first;

    while (end < coverage->rows.count && rows[end].binary == rows[first].binary &&
           (!by_file || strcmp(rows[end].file, rows[first].file) == 0))
        end++;
    return end;
}

const char *coverage_note(const struct coverage *coverage, uint32_t binary)
{
    if (id_set_has(&coverage->partial, binary))
        return "only the functions that ran are known: give the binary with --symbols or --sysroot";
    if (id_set_has(&coverage->guessed, binary))
        return "every named function is taken to be instrumented, as the code does not tell";
    return "";
}
