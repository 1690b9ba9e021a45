/* The views that say how far a recording can be trusted: names, stacks and losses. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/names.h"
#include "analyzer/model/selection.h"
#include "analyzer/model/view_parts.h"
#include "base/buffer.h"
#include "symbols/resolver.h"

/* The samples of one build of one binary. */
struct tally {
    uint32_t binary;
    uint32_t image;
    struct amount amount;
    struct amount named;
};

struct tallies {
    ARRAY(struct tally) rows;
    struct hash_map numbers;
};

/* NULL for a location in no image, and when memory runs out, which the profile notes. */
static struct tally *tally_of(struct tallies *tallies, struct profile *profile, uint32_t stack)
{
    const struct location *location = store_location_of(profile, stack);

    if (location->image == ID_NONE)
        return NULL;
    const struct identity *identity = &profile->images.items[location->image].identity;
    const uint32_t binary = profile_function(profile, location->function)->binary;
    const uint64_t key = hash_bytes(identity->bytes, identity->size);
    uint32_t number = hash_map_get(&tallies->numbers, key, binary);
    if (number == 0) {
        if (!STORE_APPEND(profile, &tallies->rows,
                          (struct tally){ binary, .image = location->image }))
            return NULL;
        number = (uint32_t)tallies->rows.count;
        store_check(profile, hash_map_put(&tallies->numbers, key, binary, number));
    }
    return &tallies->rows.items[number - 1];
}

static void tallies_deinit(struct tallies *tallies)
{
    ARRAY_DEINIT(&tallies->rows);
    hash_map_deinit(&tallies->numbers);
}

/* Binaries that only made calls get a tally too: their names matter in every stack. */
static void tally_binaries(struct tallies *tallies, const struct selection *selection)
{
    struct profile *profile = selection->profile;
    bool *seen = calloc(profile->stacks.count, sizeof *seen);

    store_check(profile, seen != NULL);
    for (size_t i = 0; seen && i < selection->stacks.list.count; i++) {
        const struct entry *entry = &selection->stacks.list.items[i];
        uint32_t stack = entry->site.stack;
        struct tally *tally = entry->path == PATH_IDLE ? NULL : tally_of(tallies, profile, stack);
        if (!tally)
            continue;
        amount_add(&tally->amount, entry->amount);
        if (profile_function(profile, store_location_of(profile, stack)->function)->named)
            amount_add(&tally->named, entry->amount);
        for (; stack >= STACK_ROOT_COUNT && !seen[stack];
             stack = profile->stacks.items[stack].parent) {
            seen[stack] = true;
            tally_of(tallies, profile, stack);
        }
    }
    free(seen);
}

static void put_attempts(struct table *table, const struct resolver_account *account)
{
    struct buffer text = { 0 };

    for (size_t i = 0; i < account->attempt_count; i++) {
        const struct resolver_attempt *attempt = &account->attempts[i];
        buffer_put(&text, "; ", i > 0 ? 2 : 0);
        buffer_put(&text, attempt->place, strlen(attempt->place));
        buffer_put(&text, ": ", 2);
        buffer_put(&text, attempt->outcome, strlen(attempt->outcome));
    }
    buffer_put_u8(&text, '\0');
    table->failed |= text.failed;
    table_put_format(table, "%s", text.failed ? "" : (const char *)text.bytes);
    buffer_deinit(&text);
}

static void put_account(struct table *table, struct profile *profile, uint32_t image)
{
    static const char *const qualities[] = {
        [RESOLVER_NO_NAMES] = "none", [RESOLVER_SOME_NAMES] = "some", [RESOLVER_ALL_NAMES] = "all"
    };
    const uint32_t number = names_resolver_number(profile, image);

    if (number == 0)
        return;
    const struct resolver_account account = resolver_account(profile->resolver, number);
    table_put_format(table, "%s", identity_hex(&profile->images.items[image].identity).text);
    table_put_text(table, qualities[account.quality]);
    table_put_format(table, "%s", account.method);
    table_put_format(table, "%s", account.source);
    put_attempts(table, &account);
    table_put_format(table, "%s", account.remedy);
}

void view_symbols(struct table *table, const struct view_request *request)
{
    static const struct column amounts[] = {
        { "samples", "Samples", COLUMN_NUMBER, false },
        { "percent", "Load", COLUMN_PERCENT, false },
        { "unnamed_percent", "Unnamed", COLUMN_PERCENT, false },
    };
    static const struct column account[] = {
        { "identity", "Identity", COLUMN_TEXT, true }, { "names", "Names", COLUMN_TEXT, false },
        { "method", "From", COLUMN_TEXT, false },      { "source", "Source", COLUMN_TEXT, false },
        { "tried", "Tried", COLUMN_NOTE, false },      { "remedy", "Remedy", COLUMN_NOTE, false },
    };
    struct selection *selection = view_select(table, request);
    struct tallies tallies = { 0 };

    VIEW_ADD_COLUMNS(table, amounts);
    view_add_key_columns(table, BY_BINARY);
    VIEW_ADD_COLUMNS(table, account);
    if (!selection)
        return;
    tally_binaries(&tallies, selection);
    for (size_t i = 0; i < tallies.rows.count; i++) {
        const struct tally *tally = &tallies.rows.items[i];
        const struct amount unnamed = { .weight = tally->amount.weight - tally->named.weight };
        table_add_row(table, tally->binary);
        table_put_unsigned(table, tally->amount.samples);
        table_put_real(table, amount_percent(tally->amount, selection->total));
        table_put_real(table, amount_percent(unnamed, selection->total));
        view_put_key(table, request->profile, BY_BINARY, tally->binary);
        put_account(table, request->profile, tally->image);
    }
    table_sort(table, 1, true);
    table->failed |= request->profile->failed;
    tallies_deinit(&tallies);
    selection_close(selection);
}

/* The outermost frame. Its parent tells how the stack ends. */
static uint32_t outermost_of(const struct profile *profile, uint32_t stack)
{
    while (profile->stacks.items[stack].parent >= STACK_ROOT_COUNT)
        stack = profile->stacks.items[stack].parent;
    return stack;
}

struct stack_ends view_stack_ends(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct stack_ends ends = { { 0 } };

    for (size_t i = 0; i < selection->stacks.list.count; i++) {
        const struct entry *entry = &selection->stacks.list.items[i];
        const uint32_t end = profile->stacks.items[outermost_of(profile, entry->site.stack)].parent;
        if (entry->path != PATH_IDLE)
            ends.samples[end] += entry->amount.samples;
    }
    return ends;
}

static const char *remedy_for_cuts(const struct profile *profile, const struct image *image)
{
    const struct record_header *header = &profile_recording(profile, image->recording)->header;

    if (strcmp(header->sampler, "symbian") == 0)
        return "none: the original profiler stores one caller";
    if (image->kind == RESOLVER_ANONYMOUS)
        return "have the JIT compiler keep frame pointers";
    if (image->kind == RESOLVER_RAW)
        return "record with --binaries";
    if (image->kind == RESOLVER_KERNEL || image->kind == RESOLVER_MODULE)
        return "none: the task was starting or exiting, and had no user stack";
    if (strcmp(header->arch, "armhf") == 0)
        return "build it with -funwind-tables, or make rules with 'piview mksym --unwind-dir'";
    return "build it with -fasynchronous-unwind-tables";
}

/* Where a function is not known, each of its addresses has to stand for itself. */
struct unwound {
    struct id_set functions, locations;
};

static bool is_placed(const struct profile *profile, uint32_t stack)
{
    const struct function *function =
        profile_function(profile, store_location_of(profile, stack)->function);

    return function->named || function->address != 0;
}

static void mark_unwound(struct profile *profile, uint32_t stack, struct unwound *unwound)
{
    const uint32_t function = store_location_of(profile, stack)->function;

    if (is_placed(profile, stack))
        store_check(profile, id_set_put(&unwound->functions, function, true));
    else
        store_check(profile,
                    id_set_put(&unwound->locations, profile->stacks.items[stack].location, true));
}

/* Functions from which, as callers, some stack went on outwards. They have rules, so a stack that
 * was cut in one ran out of copied bytes. Innermost frames prove nothing: a register can name their
 * callers. */
static void find_unwound(struct profile *profile, struct unwound *unwound)
{
    for (size_t i = STACK_ROOT_COUNT; i < profile->stacks.count; i++) {
        const uint32_t caller = profile->stacks.items[i].parent;
        if (caller < STACK_ROOT_COUNT)
            continue;
        const uint32_t outer = profile->stacks.items[caller].parent;
        if ((outer >= STACK_ROOT_COUNT || outer == STACK_WHOLE) &&
            !store_location_of(profile, caller)->kernel)
            mark_unwound(profile, caller, unwound);
    }
}

enum cut_cause {
    CUT_WITHOUT_RULES,
    CUT_TOO_DEEP,
    CUT_IN_ABSENT_FILE,
    CUT_CAUSE_COUNT
};

static enum cut_cause cause_of_cut(struct profile *profile, const struct unwound *unwound,
                                   uint32_t outermost)
{
    const struct location *location = store_location_of(profile, outermost);

    if (id_set_has(&unwound->functions, location->function) ||
        id_set_has(&unwound->locations, profile->stacks.items[outermost].location))
        return CUT_TOO_DEEP;
    if (is_placed(profile, outermost) || location->image == ID_NONE ||
        profile->images.items[location->image].kind != RESOLVER_FILE)
        return CUT_WITHOUT_RULES;
    const uint32_t number = names_resolver_number(profile, location->image);
    return resolver_account(profile->resolver, number).has_code ? CUT_WITHOUT_RULES
                                                                : CUT_IN_ABSENT_FILE;
}

/* `remedy` is NULL where it depends on the binary. */
static void list_cuts(struct table *table, struct profile *profile, const struct tallies *tallies,
                      struct amount busy, const char *remedy)
{
    for (size_t i = 0; i < tallies->rows.count; i++) {
        const struct tally *tally = &tallies->rows.items[i];
        table_add_row(table, tally->binary);
        table_put_unsigned(table, tally->amount.samples);
        table_put_real(table, amount_percent(tally->amount, busy));
        view_put_key(table, profile, BY_BINARY, tally->binary);
        table_put_text(table, remedy
                                  ? remedy
                                  : remedy_for_cuts(profile, &profile->images.items[tally->image]));
    }
}

void view_stacks(struct table *table, const struct view_request *request)
{
    static const struct column amounts[] = {
        { "cut_samples", "Cut stacks", COLUMN_NUMBER, false },
        { "percent", "Share", COLUMN_PERCENT, false },
    };
    static const struct column remedy[] = { { "remedy", "Remedy", COLUMN_TEXT, false } };
    static const char *const remedies[CUT_CAUSE_COUNT] = {
        [CUT_TOO_DEEP] =
            "no flag helps: it has unwind rules, but the stack was deeper than the recorder's copy",
        [CUT_IN_ABSENT_FILE] = "not known without the binary; give it with --sysroot or --symbols",
    };
    struct profile *profile = request->profile;
    struct selection *selection = view_select(table, request);
    struct tallies tallies[CUT_CAUSE_COUNT] = { 0 };
    struct unwound unwound = { 0 };
    struct amount busy = { 0 };

    VIEW_ADD_COLUMNS(table, amounts);
    view_add_key_columns(table, BY_BINARY);
    VIEW_ADD_COLUMNS(table, remedy);
    find_unwound(profile, &unwound);
    for (size_t i = 0; selection && i < selection->stacks.list.count; i++) {
        const struct entry *entry = &selection->stacks.list.items[i];
        const uint32_t outermost = outermost_of(profile, entry->site.stack);
        if (entry->path == PATH_IDLE)
            continue;
        amount_add(&busy, entry->amount);
        if (profile->stacks.items[outermost].parent != STACK_CUT)
            continue;
        struct tally *tally =
            tally_of(&tallies[cause_of_cut(profile, &unwound, outermost)], profile, outermost);
        if (tally)
            amount_add(&tally->amount, entry->amount);
    }
    for (enum cut_cause cause = 0; cause < CUT_CAUSE_COUNT; cause++) {
        list_cuts(table, profile, &tallies[cause], busy, remedies[cause]);
        tallies_deinit(&tallies[cause]);
    }
    table_sort(table, 1, true);
    table->failed |= profile->failed;
    id_set_deinit(&unwound.functions);
    id_set_deinit(&unwound.locations);
    selection_close(selection);
}

void view_losses(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "time_s", "Time (s)", COLUMN_SECONDS, false },
        { "duration_s", "For (s)", COLUMN_SECONDS, false },
        { "cpu", "CPU", COLUMN_ID, false },
        { "count", "Count", COLUMN_NUMBER, false },
        { "unit", "Of", COLUMN_TEXT, false },
        { "cause", "Cause", COLUMN_TEXT, false },
    };
    static const char *const kinds[][2] = {
        [LOSS_RING] = { "samples", "ring" },
        [LOSS_QUEUE] = { "samples", "queue" },
        [LOSS_THROTTLED] = { "samples", "throttled" },
        [LOSS_TASK_EVENTS] = { "events", "task-events" },
        [LOSS_TRACE_EVENTS] = { "events", "trace-events" },
        [LOSS_OUTPUT] = { "samples", "output" },
        [LOSS_DAMAGED] = { "bytes", "damaged" },
        [LOSS_MISSING] = { "samples", "missing" },
    };
    struct matcher matcher = { .profile = request->profile, .filter = request->filter };
    const struct view_times times = view_times(request);

    VIEW_ADD_COLUMNS(table, columns);
    for (size_t i = 0; i < request->profile->losses.count; i++) {
        const struct loss *loss = &request->profile->losses.items[i];
        const uint32_t cpu = loss->cpu < request->profile->totals.cpus ? loss->cpu : ID_NONE;
        if (loss->time_ns >= times.to_ns || loss->time_ns + loss->duration_ns < times.from_ns ||
            (cpu != ID_NONE && !matcher_passes(&matcher, BY_CPU, cpu)))
            continue;
        const bool known = loss->kind < COUNT_OF(kinds);
        table_add_row(table, loss->time_ns);
        table_put_seconds(table, loss->time_ns);
        table_put_seconds(table, loss->duration_ns);
        view_put_key(table, request->profile, BY_CPU, cpu);
        table_put_unsigned(table, loss->count);
        table_put_text(table, known ? kinds[loss->kind][0] : "");
        if (loss->harmless)
            table_put_text(table, "throttled-while-idle");
        else
            table_put_text(table, known ? kinds[loss->kind][1] : "unknown");
    }
    table_sort(table, 0, false);
    matcher_deinit(&matcher);
}
