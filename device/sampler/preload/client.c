#include "device/sampler/preload/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

union entry {
    uint32_t kind;
    struct shared_thread thread;
    struct shared_frame frame;
    struct shared_owner owner;
    struct shared_site site;
    struct shared_bad_free bad_free;
    struct shared_lane lane;
    struct shared_call call;
};

/* The item that an entry refers to by number, or NULL. */
#define NUMBERED(array, number)                                                                    \
    ((number) >= 1 && (number) <= (array)->count ? (array)->items[(number)-1] : NULL)

struct client *client_open(struct client_host *host, const struct process *process)
{
    struct client *client = calloc(1, sizeof *client);

    if (!client)
        return NULL;
    client->host = host;
    client->taken = sizeof(struct shared_header);
    client->heap.offset = offsetof(struct shared_header, level);
    process_copy_take(&client->process, process);
    if (shared_file_init(&client->file, host->traces))
        return client;

    const int cause = errno;
    client_close(client);
    errno = cause;
    return NULL;
}

void client_close(struct client *client)
{
    shared_file_deinit(&client->file);
    for (size_t i = 0; i < client->mappings.count; i++)
        binary_release(client->mappings.items[i]->binary);
    ARRAY_DEINIT(&client->mappings);
    ARRAY_DEINIT(&client->threads);
    ARRAY_DEINIT(&client->frames);
    ARRAY_DEINIT(&client->owners);
    ARRAY_DEINIT(&client->sites);
    ARRAY_DEINIT(&client->calls);
    ARRAY_DEINIT(&client->lanes);
    arena_deinit(&client->arena);
    free(client);
}

/* Names */

/* False when the task table does not have the thread, any more or yet. */
static bool refresh_thread(const struct client *client, struct client_thread *copy)
{
    const struct thread *thread = object_map_get(&client->host->tasks->threads, copy->record.tid);

    if (!thread || thread->process->record.id != client->process.record.id)
        return false;
    copy->record.id = thread->record.id;
    text_copy(copy->name, sizeof copy->name, thread->name);
    return true;
}

void client_refresh_names(struct client *client)
{
    const struct process *process =
        object_map_get(&client->host->tasks->processes, client->process.record.pid);

    if (process && process->record.id == client->process.record.id)
        process_copy_take(&client->process, process);
    for (size_t i = 0; i < client->threads.count; i++)
        refresh_thread(client, client->threads.items[i]);
}

/* Entries. Each of these returns false for one that makes no sense. */

static bool has_memory(const struct client *client, const void *taken)
{
    if (!taken)
        journal_fail_memory(client->host->journal);
    return taken != NULL;
}

static bool take_thread(struct client *client, const union entry *entry)
{
    if (client->threads.count > SHARED_NAMED_THREADS)
        return false;

    struct client_thread *thread = arena_alloc(&client->arena, sizeof *thread);
    struct client_thread **slot = thread ? ARRAY_PUSH(&client->threads) : NULL;
    if (!has_memory(client, slot))
        return false;
    *slot = thread;
    thread->record = (struct record_thread){ .process = &client->process.record,
                                             .tid = entry->thread.tid,
                                             .name = thread->name };
    if (refresh_thread(client, thread))
        return true;
    thread->record.id = ++client->host->tasks->last_thread_id;
    text_format(thread->name, sizeof thread->name, "%.*s", SHARED_NAME_BYTES,
                entry->thread.tid != 0 ? entry->thread.name : "(other threads)");
    return true;
}

static bool take_frame(struct client *client, const union entry *entry)
{
    static const uint8_t ends[] = { [SHARED_STACK_NONE] = STACK_NONE,
                                    [SHARED_STACK_WHOLE] = STACK_WHOLE,
                                    [SHARED_STACK_CUT] = STACK_CUT };
    const struct shared_frame *told = &entry->frame;
    const struct client_mapping *mapping = NUMBERED(&client->mappings, told->mapping);
    const struct record_frame *caller = NUMBERED(&client->frames, told->caller);
    const uint64_t inside = told->address - (told->returns ? 1 : 0);

    if (told->end >= COUNT_OF(ends) || (told->caller != 0 && !caller) ||
        (told->mapping != 0 && (!mapping || inside < mapping->from || inside >= mapping->to)))
        return false;

    struct record_frame *frame = arena_alloc(&client->arena, sizeof *frame);
    const struct record_frame **slot = frame ? ARRAY_PUSH(&client->frames) : NULL;
    if (!has_memory(client, slot))
        return false;
    *frame = (struct record_frame){ .caller = caller,
                                    .mapping = mapping ? &mapping->record : NULL,
                                    .address = told->address,
                                    .end = ends[told->end],
                                    .returns = told->returns != 0 };
    *slot = frame;
    return true;
}

static bool take_owner(struct client *client, const union entry *entry)
{
    struct client_level *owner = ARRAY_PUSH(&client->owners);

    (void)entry;
    if (!has_memory(client, owner))
        return false;
    owner->offset = client->taken + (uint32_t)offsetof(struct shared_owner, level);
    owner->id = ++client->host->last_owner_id;
    return true;
}

static bool take_site(struct client *client, const union entry *entry)
{
    const struct client_thread *thread = NUMBERED(&client->threads, entry->site.thread);
    const struct record_frame *stack = NUMBERED(&client->frames, entry->site.frame);

    if (!thread || !stack || entry->site.owner == 0 || entry->site.owner > client->owners.count)
        return false;

    struct client_site *site = ARRAY_PUSH(&client->sites);
    if (!has_memory(client, site))
        return false;
    *site = (struct client_site){
        .offset = client->taken + (uint32_t)offsetof(struct shared_site, totals),
        .id = ++client->host->last_site_id,
        .owner_id = client->owners.items[entry->site.owner - 1].id,
        .thread = &thread->record,
        .stack = stack,
    };
    return true;
}

static bool take_bad_free(struct client *client, const union entry *entry)
{
    const struct shared_bad_free *told = &entry->bad_free;
    const struct client_thread *thread = NUMBERED(&client->threads, told->thread);
    const struct record_frame *stack = NUMBERED(&client->frames, told->frame);
    struct record record = { .type = RECORD_BAD_FREE };

    if (!thread || !stack || told->site > client->sites.count ||
        ++client->bad_frees > SHARED_BAD_FREES)
        return false;

    const uint64_t now_ns = clock_now_ns();
    record.bad_free = (struct record_bad_free){
        .time_ns = journal_time(client->host->journal, MIN_OF(told->time_ns, now_ns)),
        .thread = &thread->record,
        .stack = stack,
        .kind = told->is_double ? BAD_FREE_DOUBLE : BAD_FREE_INVALID,
        .address = told->address,
        .site = told->site != 0 ? client->sites.items[told->site - 1].id : 0,
    };
    journal_put(client->host->journal, &record);
    return true;
}

static bool take_lane(struct client *client, const union entry *entry)
{
    uint32_t *offset = ARRAY_PUSH(&client->lanes);

    (void)entry;
    if (!has_memory(client, offset))
        return false;
    *offset = client->taken;
    return true;
}

static bool take_call(struct client *client, const union entry *entry)
{
    static const struct record_frame no_site = { .end = STACK_NONE };
    const struct client_thread *thread = NUMBERED(&client->threads, entry->call.thread);
    const struct record_frame *stack = NUMBERED(&client->frames, entry->call.frame);
    const struct record_frame *site =
        entry->call.site == 0 ? &no_site : NUMBERED(&client->frames, entry->call.site);

    if (!thread || !stack || !site)
        return false;

    struct client_call *call = ARRAY_PUSH(&client->calls);
    if (!has_memory(client, call))
        return false;
    *call = (struct client_call){
        .offset = client->taken + (uint32_t)offsetof(struct shared_call, totals),
        .id = ++client->host->last_call_id,
        .thread = &thread->record,
        .stack = stack,
        .site = site,
    };
    return true;
}

static const struct {
    uint32_t size;
    bool (*take)(struct client *client, const union entry *entry);
} kinds[ENTRY_KINDS] = {
    [ENTRY_GAP] = { sizeof(uint64_t), NULL },
    [ENTRY_THREAD] = { sizeof(struct shared_thread), take_thread },
    [ENTRY_FRAME] = { sizeof(struct shared_frame), take_frame },
    [ENTRY_OWNER] = { sizeof(struct shared_owner), take_owner },
    [ENTRY_SITE] = { sizeof(struct shared_site), take_site },
    [ENTRY_BAD_FREE] = { sizeof(struct shared_bad_free), take_bad_free },
    [ENTRY_LANE] = { sizeof(struct shared_lane), take_lane },
    [ENTRY_CALL] = { sizeof(struct shared_call), take_call },
};

static bool take_entry(struct client *client, uint32_t end)
{
    union entry entry = { 0 };

    shared_file_read(&client->file, client->taken, &entry, sizeof(uint64_t));

    const uint32_t kind = entry.kind;
    if (kind >= ENTRY_KINDS || kinds[kind].size > end - client->taken)
        return false;
    shared_file_read(&client->file, client->taken, &entry, kinds[kind].size);
    if (kinds[kind].take && !kinds[kind].take(client, &entry))
        return false;
    client->taken += kinds[kind].size;
    return true;
}

void client_take_entries(struct client *client)
{
    const uint32_t used = __atomic_load_n(&client->file.header->used, __ATOMIC_ACQUIRE);
    const uint32_t end = MIN_OF(used, client->file.size);

    while (client->taken < end && !client->is_damaged) {
        client->is_damaged = !take_entry(client, end);
        if (client->is_damaged)
            journal_notice(client->host->journal,
                           "%s wrote over the memory that it shares with piprof, so its heap and "
                           "call totals cannot be trusted; look for a stray pointer",
                           client->process.name);
    }
}
