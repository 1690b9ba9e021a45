#include "device/sampler/preload/reading.h"

#include <inttypes.h>
#include <string.h>

struct reading {
    struct client *client;
    struct journal *journal;
    enum trace_moment moment;
    uint64_t time_ns;
    struct shared_header header;
};

/* The heap */

static bool store_site(const struct reading *reading, struct client_site *site)
{
    struct record record = { .type = RECORD_HEAP_SITE };
    struct shared_site_totals totals;
    uint32_t phase = 0;

    shared_file_read(&reading->client->file, site->offset, &totals, sizeof totals);
    /* The process runs on between one number and the next. */
    totals.frees = MIN_OF(totals.frees, totals.allocations);
    totals.freed_bytes = MIN_OF(totals.freed_bytes, totals.allocated_bytes);
    totals.short_lived = MIN_OF(totals.short_lived, totals.frees);
    if (totals.peak_serial < reading->header.peak_serial)
        totals.at_peak_bytes = totals.allocated_bytes - totals.freed_bytes;
    totals.peak_serial = 0;
    if (totals.allocations == 0 ||
        !trace_phase(reading->moment, site->stored.allocations == 0,
                     memcmp(&totals, &site->stored, sizeof totals) != 0, &phase))
        return false;

    site->stored = totals;
    record.heap_site = (struct record_heap_site){
        .time_ns = reading->time_ns,
        .phase = phase,
        .id = site->id,
        .thread = site->thread,
        .stack = site->stack,
        .owner = site->owner_id,
        .least_size = totals.least_size,
        .most_size = totals.most_size,
        .allocations = totals.allocations,
        .allocated_bytes = totals.allocated_bytes,
        .frees = totals.frees,
        .freed_bytes = totals.freed_bytes,
        .short_lived = totals.short_lived,
        .at_peak_bytes = totals.at_peak_bytes,
    };
    journal_put(reading->journal, &record);
    return true;
}

/* Brings a level up to date, and gives the peak for its record. False when it needs none. */
static bool read_level(const struct reading *reading, struct client_level *stored, bool is_needed,
                       uint64_t *peak_bytes, uint32_t *phase)
{
    const struct shared_level level =
        shared_file_take_level(&reading->client->file, stored->offset);
    const bool is_new = !stored->was_stored && (level.peak != 0 || is_needed);
    const bool has_changed = level.bytes != stored->bytes || level.recent_peak != 0 || is_needed;

    *peak_bytes = MAX_OF(MAX_OF(level.bytes, stored->bytes), level.recent_peak);
    if (reading->moment == TRACE_LAST || level.peak != stored->peak)
        *peak_bytes = MAX_OF(level.peak, level.bytes);
    stored->bytes = level.bytes;
    stored->peak = level.peak;
    stored->was_stored |= is_new;
    return stored->was_stored && trace_phase(reading->moment, is_new, has_changed, phase);
}

static bool store_owner(const struct reading *reading, struct client_level *owner)
{
    struct record record = { .type = RECORD_HEAP_OWNER };
    struct record_heap_owner *out = &record.heap_owner;

    if (!read_level(reading, owner, false, &out->peak_bytes, &out->phase))
        return false;
    out->time_ns = reading->time_ns;
    out->id = owner->id;
    out->process = &reading->client->process.record;
    out->live_bytes = owner->bytes;
    journal_put(reading->journal, &record);
    return true;
}

static void store_heap(const struct reading *reading)
{
    struct client *client = reading->client;
    struct record record = { .type = RECORD_HEAP };
    struct record_heap *out = &record.heap;
    bool is_needed = reading->header.missed_blocks != client->missed_blocks;

    for (size_t i = 0; i < client->sites.count; i++)
        is_needed |= store_site(reading, &client->sites.items[i]);
    for (size_t i = 0; i < client->owners.count; i++)
        is_needed |= store_owner(reading, &client->owners.items[i]);
    if (!read_level(reading, &client->heap, is_needed, &out->peak_bytes, &out->phase))
        return;
    client->missed_blocks = reading->header.missed_blocks;
    out->time_ns = reading->time_ns;
    out->process = &client->process.record;
    out->live_blocks = reading->header.live_blocks;
    out->live_bytes = client->heap.bytes;
    out->missed = client->missed_blocks;
    journal_put(reading->journal, &record);
}

/* Calls */

static void store_call(const struct reading *reading, struct client_call *call)
{
    struct record record = { .type = RECORD_CALL };
    struct shared_call_totals totals;
    uint32_t phase = 0;

    shared_file_read(&reading->client->file, call->offset, &totals, sizeof totals);
    /* Only a call that has stood still since its lane was read is certain to be under way. */
    if (totals.shallow_ticks == call->closed_ticks)
        totals.shallow_ticks += call->open_ticks;
    call->open_ticks = 0;
    totals.shallow_ticks = MAX_OF(totals.shallow_ticks, call->stored.shallow_ticks);

    const bool is_new = call->stored.count == 0 && call->stored.shallow_ticks == 0;
    const bool has_changed = memcmp(&totals, &call->stored, sizeof totals) != 0;
    if ((is_new && !has_changed) || !trace_phase(reading->moment, is_new, has_changed, &phase))
        return;
    call->stored_ns += tick_rate_duration_ns(&reading->client->tick_rate,
                                             totals.shallow_ticks - call->stored.shallow_ticks);
    call->stored = totals;
    record.call = (struct record_call){
        .time_ns = reading->time_ns,
        .phase = phase,
        .id = call->id,
        .thread = call->thread,
        .stack = call->stack,
        .site = call->site,
        .count = totals.count,
        .shallow_ns = call->stored_ns,
        .shallow_bytes = (int64_t)totals.shallow_bytes,
    };
    journal_put(reading->journal, &record);
}

static void find_open_call(struct client *client, uint32_t lane_offset, uint64_t until)
{
    struct shared_lane lane;
    struct shared_lane again;
    struct shared_call_totals totals;

    shared_file_read(&client->file, lane_offset, &lane, sizeof lane);
    if (lane.call == 0 || lane.call > client->calls.count || lane.since >= until || lane.since == 0)
        return;

    struct client_call *call = &client->calls.items[lane.call - 1];
    shared_file_read(&client->file, call->offset, &totals, sizeof totals);
    shared_file_read(&client->file, lane_offset, &again, sizeof again);
    if (memcmp(&lane, &again, sizeof lane) == 0) {
        call->closed_ticks = totals.shallow_ticks;
        call->open_ticks = until - lane.since;
    }
}

static void store_calls(const struct reading *reading, uint64_t until_ns)
{
    struct client *client = reading->client;
    const uint32_t missed = reading->header.missed_calls - client->missed_calls;

    tick_rate_update(&client->tick_rate);
    for (size_t i = 0; i < client->lanes.count; i++)
        find_open_call(client, client->lanes.items[i],
                       tick_rate_ticks_at(&client->tick_rate, until_ns));
    for (size_t i = 0; i < client->calls.count; i++)
        store_call(reading, &client->calls.items[i]);
    if (missed != 0)
        journal_loss(reading->journal, &(struct record_loss){ .time_ns = reading->time_ns,
                                                              .cpu = CPU_UNKNOWN,
                                                              .kind = LOSS_TRACE_EVENTS,
                                                              .count = missed });
    client->missed_calls += missed;
}

/* The whole */

static void tell_troubles(const struct reading *reading)
{
    struct client *client = reading->client;
    const uint32_t news = reading->header.troubles & ~client->troubles;
    const char *name = client->process.name;

    client->troubles |= news;
    if (news & TROUBLE_CUT_OFF)
        journal_notice(reading->journal,
                       "%s could no longer reach piprof, and its heap and call totals end there; "
                       "turn off any sandbox that forbids it local sockets",
                       name);
    if (news & TROUBLE_SHORT_OF_ROOM)
        journal_notice(reading->journal,
                       "%s has more distinct stacks than fit in %" PRIu32 " KB; new ones are "
                       "cut short, and its totals by function stay exact",
                       name, client->file.limit / 1024);
    if (news & TROUBLE_OWN_ALLOCATOR && client->host->traces & SHARED_HEAP)
        journal_notice(reading->journal,
                       "%s defines malloc itself, so its heap is not traced; link its allocator "
                       "as a shared library",
                       name);
    if (news & TROUBLE_BAD_FREES)
        journal_notice(reading->journal, "only the first %d bad frees of %s are stored",
                       SHARED_BAD_FREES, name);
}

void reading_store(struct client *client, enum trace_moment moment, uint64_t until_ns)
{
    struct reading reading = { .client = client,
                               .journal = client->host->journal,
                               .moment = moment };
    const uint64_t time_ns = journal_time(reading.journal, until_ns);

    client->reading_ns = MAX_OF(time_ns, client->reading_ns + NS_PER_US);
    reading.time_ns = client->reading_ns;
    client_refresh_names(client);
    client_take_entries(client);
    shared_file_read(&client->file, 0, &reading.header,
                     offsetof(struct shared_header, ended_threads));
    tell_troubles(&reading);
    store_heap(&reading);
    store_calls(&reading, until_ns);
}
