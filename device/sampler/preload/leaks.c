#include "device/sampler/preload/leaks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "device/preload/protocol.h"
#include "device/sampler/preload/roots.h"

enum {
    MOST_SEARCH_S = PRELOAD_PATIENCE_S * 2 / 3,
    MOST_FREEZES = 200,
    THAW_US = 200,
};

struct search {
    const struct client *client;
    uint32_t exiting_tid;
    uint64_t exit_sp;
    struct shared_header header;
    struct marker marker;
    int result;
    struct error remark; /* why it failed, or what makes it less certain */
};

static uint32_t live_tid(const struct search *search, const struct freeze *freeze)
{
    for (size_t i = 0; search->exiting_tid == 0 && i < freeze->threads.count; i++) {
        if (freeze->threads.items[i].is_stopped)
            return freeze->threads.items[i].tid;
    }
    return search->exiting_tid != 0 ? search->exiting_tid : search->client->process.record.pid;
}

/* It keeps errno. */
static bool is_ending(const struct search *search, const struct freeze *freeze)
{
    const int cause = errno;
    struct procfs_stat stat;
    const bool is_alive =
        procfs_read_stat(search->client->process.record.pid, live_tid(search, freeze), &stat) &&
        procfs_is_alive(&stat);

    errno = cause;
    return !is_alive;
}

static int mark_blocks(struct search *search, const struct freeze *freeze)
{
    struct marker *marker = &search->marker;
    uint8_t byte = 0;

    if (marker_load(marker, search->header.blocks, &search->remark) < 0)
        return -1;
    /* What a parent left is no leak of the child's, and may be all that holds the child's own. */
    for (size_t i = 0; i < marker->blocks.count; i++) {
        if (marker->blocks.items[i].label < search->header.first_site)
            marker_keep(marker, &marker->blocks.items[i]);
    }
    roots_read(marker, freeze, &search->header, search->exit_sp);
    marker_finish(marker);
    if (marker->is_late)
        return error_set(&search->remark, "its memory could not be searched in %d s",
                         MOST_SEARCH_S);
    if (!remote_read(marker->remote, search->header.blocks, &byte, sizeof byte))
        return error_set(&search->remark, "it ended or changed while it was being searched");
    return 0;
}

static void freeze_at_rest(struct search *search, struct freeze *freeze)
{
    const struct client *client = search->client;

    for (unsigned tries = 1;; tries++) {
        freeze_init(freeze, client->process.record.pid, search->exiting_tid);
        shared_file_read(&client->file, 0, &search->header, sizeof search->header);
        if (search->header.changing == 0 || tries == MOST_FREEZES || !freeze->is_whole)
            break;
        freeze_deinit(freeze);
        usleep(THAW_US);
    }
    if (!freeze->is_whole)
        error_set(&search->remark, "its threads could not be stopped with ptrace, so a block in "
                                   "use may seem leaked");
    else if (search->header.changing != 0)
        error_set(&search->remark,
                  "it was always in the allocator, so a block in use may seem leaked");
    else if (search->header.missed_blocks != 0)
        error_set(&search->remark,
                  "some blocks were not counted, and those that they hold may seem leaked");
}

static void *run_search(void *context)
{
    struct search *search = context;
    struct freeze freeze;

    freeze_at_rest(search, &freeze);
    search->marker = (struct marker){
        .remote = remote_open(search->client->process.record.pid, live_tid(search, &freeze)),
        .word_size = search->client->word_size,
        .deadline_ns = clock_now_ns() + MOST_SEARCH_S * NS_PER_S,
    };
    if (search->marker.remote) {
        search->result = mark_blocks(search, &freeze);
        remote_close(search->marker.remote);
    } else if (errno == ENOENT || errno == ESRCH || is_ending(search, &freeze)) {
        error_set(&search->remark, "it ended before it could be searched");
    } else {
        error_set(&search->remark, "its memory cannot be read: %s; run piprof as root",
                  strerror(errno));
    }
    freeze_deinit(&freeze);
    return NULL;
}

/* Records */

struct leak_sum {
    uint64_t blocks;
    uint64_t bytes;
    uint64_t indirect_blocks;
    uint64_t indirect_bytes;
};

static void sum_blocks(const struct search *search, struct leak_sum *sums,
                       struct record_heap_scan *scan)
{
    for (size_t i = 0; i < search->marker.blocks.count; i++) {
        const struct marked_block *block = &search->marker.blocks.items[i];
        const uint32_t index = block->label - search->header.first_site;
        if (index >= search->client->sites.count)
            continue;
        if (block->mark == MARK_REACHABLE) {
            scan->reachable_blocks++;
            scan->reachable_bytes += block->size;
            continue;
        }
        scan->leaked_blocks++;
        scan->leaked_bytes += block->size;
        sums[index].blocks++;
        sums[index].bytes += block->size;
        if (block->mark == MARK_INDIRECT) {
            sums[index].indirect_blocks++;
            sums[index].indirect_bytes += block->size;
        }
    }
}

static void store_leaks(const struct search *search, struct record_heap_scan *scan)
{
    const struct client *client = search->client;
    struct leak_sum *sums = calloc(client->sites.count, sizeof *sums);
    struct record record = { .type = RECORD_HEAP_LEAK };

    if (!sums) {
        journal_fail_memory(client->host->journal);
        return;
    }
    sum_blocks(search, sums, scan);
    for (size_t i = 0; i < client->sites.count; i++) {
        const struct client_site *site = &client->sites.items[i];
        record.heap_leak = (struct record_heap_leak){
            .time_ns = scan->time_ns,
            .site = site->id,
            .thread = site->thread,
            .stack = site->stack,
            .blocks = sums[i].blocks,
            .bytes = sums[i].bytes,
            .indirect_blocks = sums[i].indirect_blocks,
            .indirect_bytes = sums[i].indirect_bytes,
        };
        if (sums[i].blocks > 0)
            journal_put(client->host->journal, &record);
    }
    free(sums);
}

static struct record scan_record(const struct client *client, enum scan_moment moment,
                                 const char *reason)
{
    return (struct record){ .type = RECORD_HEAP_SCAN,
                            .heap_scan = { .time_ns = client->reading_ns,
                                           .process = &client->process.record,
                                           .moment = moment,
                                           .reason = reason } };
}

static bool claim_search(struct client *client)
{
    const bool is_due = !client->was_scanned && client->sites.count > 0;

    client->was_scanned |= is_due;
    return is_due;
}

void leaks_search(struct client *client, uint32_t exiting_tid, uint64_t exit_sp)
{
    struct search search = { client, exiting_tid, exit_sp, .result = -1 };
    pthread_t thread;

    if (!claim_search(client))
        return;
    if (thread_start(&thread, "piprof-leaks", run_search, &search, &search.remark) == 0)
        pthread_join(thread, NULL);

    const enum scan_moment moment = exiting_tid != 0 ? SCAN_AT_EXIT : SCAN_WHILE_RUNNING;
    struct record record =
        scan_record(client, search.result == 0 ? moment : SCAN_NOT_MADE, search.remark.message);
    /* Other threads may have added sites before they stopped. */
    client_take_entries(client);
    if (search.result == 0)
        store_leaks(&search, &record.heap_scan);
    if (record.heap_scan.leaked_blocks > 0 && search.remark.message[0])
        journal_notice(client->host->journal, "the leaks of %s are not certain: %s",
                       client->process.name, search.remark.message);
    journal_put(client->host->journal, &record);
    marker_deinit(&search.marker);
}

void leaks_forgo(struct client *client)
{
    const struct process *holder =
        object_map_get(&client->host->tasks->processes, client->process.record.pid);
    const bool has_execed = holder && holder->record.id != client->process.record.id;
    const char *reason = has_execed ? "it became another program, by exec"
                                    : "it was killed, or ended without calling exit";
    const struct record record = client->file.header->live_blocks == 0
                                     ? scan_record(client, SCAN_AT_EXIT, "")
                                     : scan_record(client, SCAN_NOT_MADE, reason);

    if (claim_search(client))
        journal_put(client->host->journal, &record);
}
