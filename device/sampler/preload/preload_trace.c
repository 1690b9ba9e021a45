/* The heap, instrument and coverage traces: serves the processes that have libpiprof.so in them. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "device/sampler/preload/client_code.h"
#include "device/sampler/preload/leaks.h"
#include "device/sampler/preload/post.h"
#include "device/sampler/preload/reading.h"

#define SHORTEST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)
#define PAUSE_A_RECORD_NS (200 * NS_PER_US) /* which bounds the bytes a second */
#define HELLO_PAUSE_NS (NS_PER_MS / 2)
/* A process that meets new code asks many times in a row. */
#define LINGER_NS (100 * NS_PER_US)
#define LONGEST_SERVICE_NS (5 * NS_PER_MS)

enum {
    AGE_PER_PAUSE = 20,
    PAUSE_PER_COST = 50,
    MOST_WAITING_HELLOS = 1024,
    MOST_UNTRACED_NOTICES = 4,
};

struct preload {
    const struct preload_launch *launch;
    struct client_host host;
    struct client_code *code;
    struct object_map clients;   /* by the id of their process, which is also their number */
    struct hash_map considered;  /* the ids of processes that said hello, or were found not to */
    ARRAY(struct letter) hellos; /* until the task table has caught up with them */
    unsigned untraced_notices;
    uint64_t next_round_ns;
    uint64_t next_reading_ns;
};

/* The state of the traces that another of the three serves. */
static char served_by_another;

/* Clients */

static void end_client(struct preload *preload, struct client *client, bool runs_on,
                       uint64_t now_ns)
{
    const struct tasks *tasks = preload->host.tasks;

    reading_store(client, TRACE_LAST,
                  runs_on ? now_ns : process_copy_end_ns(&client->process, tasks, now_ns));
    if (runs_on)
        leaks_search(client, 0, 0);
    else
        leaks_forgo(client);
    object_map_remove(&preload->clients, client->process.record.id);
    client_close(client);
}

static struct client *add_client(struct preload *preload, const struct letter *letter)
{
    const uint32_t pid = (uint32_t)letter->sender.pid;
    const uint32_t word_size = letter->request.word_size;
    const struct thread *thread = pid == 0 ? NULL : tasks_thread(preload->host.tasks, pid, pid);

    if (!thread || !process_is_live(thread->process) || (word_size != 4 && word_size != 8))
        return NULL;

    const struct process *process = thread->process;
    struct client *client = object_map_get(&preload->clients, process->record.id);
    if (client)
        end_client(preload, client, false, clock_now_ns());
    hash_map_put(&preload->considered, process->record.id, 0, 1);
    client = client_open(&preload->host, process);
    if (!client || !object_map_add(&preload->clients, process->record.id, client)) {
        journal_notice(preload->host.journal,
                       "%s is not traced by libpiprof.so: %s; free some memory, or raise ulimit -n "
                       "and -f",
                       process->name, strerror(errno));
        if (client)
            client_close(client);
        return NULL;
    }
    client->uid = letter->sender.uid;
    client->elf_machine = letter->request.elf_machine;
    client->word_size = word_size;
    if (word_size == sizeof(void *))
        client->tick_rate = preload->host.tick_rate;
    client->file.header->has_counter = client->tick_rate.has_counter;
    return client;
}

/* A hello cannot be tied to its process before the events of its fork and exec are in. */
static void greet(struct preload *preload)
{
    size_t waiting = 0;

    for (size_t i = 0; i < preload->hellos.count; i++) {
        const struct letter *letter = &preload->hellos.items[i];
        if (letter->received_ns > preload->host.tasks->known_until_ns) {
            preload->hellos.items[waiting++] = *letter;
            continue;
        }

        const struct client *client = add_client(preload, letter);
        const struct preload_reply reply = {
            .is_granted = client != NULL,
            .number = client ? client->process.record.id : 0,
            .end = client ? client->file.size : 0,
        };
        post_reply(preload->launch, letter, &reply, client ? client->file.fd : -1);
    }
    preload->hellos.count = waiting;
}

/* Requests */

/* The process asks again for the same part when it could not map it. */
static bool give_room(struct client *client, uint64_t from, struct preload_reply *reply)
{
    if (from >= client->file.size && !shared_file_grow(&client->file))
        return false;
    reply->start = from;
    reply->end = client->file.size;
    return true;
}

/* In another pid namespace, a thread knows itself by another number; it is mostly the first. */
static uint32_t thread_of(const struct client *client, uint32_t tid)
{
    struct procfs_stat stat;
    const uint32_t pid = client->process.record.pid;

    return tid != 0 && procfs_read_stat(pid, tid, &stat) ? tid : pid;
}

static bool answer(struct preload *preload, struct client *client, const struct letter *letter,
                   struct preload_reply *reply)
{
    const struct preload_request *request = &letter->request;

    switch (request->kind) {
    case REQUEST_ROOM:
        return give_room(client, request->address, reply);
    case REQUEST_MAPPING:
        return client_code_mapping(client, request->address, reply);
    case REQUEST_RETURN_PLACE:
    case REQUEST_INTERRUPTED_PLACE:
        return client_code_place(preload->code, client, request, reply);
    case REQUEST_UNMAPPED:
        return client_code_unmapped(client, request->tid, reply);
    case REQUEST_SCAN:
        if (client->was_scanned)
            return false;
        reading_store(client, TRACE_DUE, letter->received_ns);
        leaks_search(client, thread_of(client, request->tid), request->address);
        return true;
    default:
        return false;
    }
}

/* A child of vfork speaks for its parent, and a daemon may have changed its user. */
static struct client *client_of(const struct preload *preload, const struct letter *letter)
{
    struct client *client = object_map_get(&preload->clients, letter->request.client);

    return client && ((uint32_t)letter->sender.pid == client->process.record.pid ||
                      letter->sender.uid == client->uid)
               ? client
               : NULL;
}

static void serve_letter(struct preload *preload, const struct letter *letter)
{
    struct preload_reply reply = { 0 };
    const bool is_hello = letter->request.kind == REQUEST_HELLO;
    struct client *client = is_hello ? NULL : client_of(preload, letter);
    struct letter *waiting = is_hello && preload->hellos.count < MOST_WAITING_HELLOS
                                 ? ARRAY_PUSH(&preload->hellos)
                                 : NULL;

    if (waiting) {
        *waiting = *letter;
        return;
    }
    reply.is_granted = client && answer(preload, client, letter, &reply);
    post_reply(preload->launch, letter, &reply,
               reply.is_granted && letter->request.kind == REQUEST_ROOM ? client->file.fd : -1);
}

static bool more_comes_soon(const struct preload *preload)
{
    const struct timespec linger = clock_timespec(LINGER_NS);
    struct pollfd wait = { .fd = preload->launch->socket_fd, .events = POLLIN };

    return preload->hellos.count == 0 && ppoll(&wait, 1, &linger, NULL) > 0;
}

static void serve(struct preload *preload, uint64_t now_ns)
{
    struct letter letter;
    enum post_result result = POST_EMPTY;

    do {
        result = post_take(preload->launch, &letter);
        if (result == POST_LETTER)
            serve_letter(preload, &letter);
        if (result == POST_OTHER_VERSION) {
            journal_notice(preload->host.journal,
                           "%s belongs to another version of piprof; replace it",
                           preload->launch->library);
            post_reply(preload->launch, &letter, &(struct preload_reply){ 0 }, -1);
        }
    } while (result != POST_EMPTY && clock_now_ns() < now_ns + LONGEST_SERVICE_NS &&
             more_comes_soon(preload));
}

/* Readings */

static void tell_untraced(struct preload *preload, bool is_last, uint64_t now_ns)
{
    const struct object_map *processes = &preload->host.tasks->processes;

    for (size_t i = 0; i < processes->entries.count; i++) {
        const struct process *process = processes->entries.items[i].object;
        /* One that is alive may only be slow to start. */
        const bool has_had_time =
            !process_is_live(process) || (is_last && process->born_ns + NS_PER_S < now_ns);
        if (preload->untraced_notices == MOST_UNTRACED_NOTICES || process->has_parent_s_name ||
            process->born_ns == 0 || !has_had_time ||
            hash_map_get(&preload->considered, process->record.id, 0) != 0)
            continue;
        hash_map_put(&preload->considered, process->record.id, 0, 1);

        const size_t told = strlen(preload->host.journal->notices);
        journal_notice(preload->host.journal,
                       "%s did not load libpiprof.so, so its heap and calls are not traced; it "
                       "must be linked dynamically, not be setuid, and keep its environment and "
                       "network namespace",
                       process->name);
        preload->untraced_notices += strlen(preload->host.journal->notices) != told;
    }
}

static void read_clients(struct preload *preload, enum trace_moment moment, uint64_t now_ns)
{
    const struct journal *journal = preload->host.journal;
    const uint64_t records_before = journal->records;
    const uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    for (size_t i = 0; i < preload->clients.entries.count; i++)
        reading_store(preload->clients.entries.items[i].object, moment, now_ns);

    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    const uint64_t records = journal->records - records_before;
    preload->next_reading_ns =
        now_ns + MAX_OF(records * PAUSE_A_RECORD_NS, cost_ns * PAUSE_PER_COST);
}

/* It comes more often than dear readings, as the task table soon forgets those that have ended. */
static void make_round(struct preload *preload, enum trace_moment moment, uint64_t now_ns)
{
    const uint64_t pause_ns = journal_time(preload->host.journal, now_ns) / AGE_PER_PAUSE;

    for (size_t i = preload->clients.entries.count; i > 0; i--) {
        struct client *client = preload->clients.entries.items[i - 1].object;
        const bool runs_on = process_copy_find(&client->process, preload->host.tasks) != NULL;
        if (!runs_on || moment == TRACE_LAST) {
            end_client(preload, client, runs_on, now_ns);
        } else {
            client_refresh_names(client);
            client_take_entries(client);
        }
    }
    if (moment != TRACE_DUE || now_ns >= preload->next_reading_ns)
        read_clients(preload, moment, now_ns);
    tell_untraced(preload, moment == TRACE_LAST, now_ns);
    preload->next_round_ns = now_ns + MIN_OF(MAX_OF(pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
}

static uint64_t read_preload(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct preload *preload = trace;

    if (trace == &served_by_another)
        return TIME_NEVER;
    if (moment != TRACE_LAST) {
        greet(preload);
        serve(preload, now_ns);
    }
    if (moment != TRACE_DUE || now_ns >= preload->next_round_ns)
        make_round(preload, moment, clock_now_ns());
    if (moment == TRACE_LAST && preload->host.traces & (SHARED_INSTRUMENT | SHARED_COVERAGE) &&
        preload->host.last_call_id == 0 && !preload->launch->obstacle.message[0])
        journal_notice(preload->host.journal, "no instrumented function ran; compile the program "
                                              "with -finstrument-functions");
    return preload->hellos.count > 0 ? preload->hellos.items[0].received_ns + HELLO_PAUSE_NS
                                     : preload->next_round_ns;
}

/* Life */

static void close_preload(void *trace)
{
    struct preload *preload = trace;

    if (trace == &served_by_another)
        return;
    for (size_t i = 0; i < preload->clients.entries.count; i++)
        client_close(preload->clients.entries.items[i].object);
    object_map_deinit(&preload->clients);
    hash_map_deinit(&preload->considered);
    ARRAY_DEINIT(&preload->hellos);
    client_code_close(preload->code);
    free(preload);
}

/* The first of the three that is wanted serves them all. */
static void *open_preload(enum shared_trace own, const struct trace_host *host, bool *fatal,
                          struct error *err)
{
    const uint32_t traces = preload_wanted_traces(host->settings);

    if (!host->launch || !host->launch->is_ready) {
        error_set(err, "it must be loaded into a program as that starts; use 'piprof run'");
        return NULL;
    }
    if (traces & (own - 1))
        return &served_by_another;

    struct preload *preload = trace_allocate(sizeof *preload, fatal, err);
    if (!preload)
        return NULL;
    preload->launch = host->launch;
    preload->host = (struct client_host){ host->tasks, host->journal, .traces = traces };
    tick_rate_init(&preload->host.tick_rate);
    preload->code = client_code_open(host->tasks, host->settings->unwind_dir, err);
    if (!preload->code) {
        *fatal = true;
        free(preload);
        return NULL;
    }
    /* The general notice would only say less. */
    if (host->launch->obstacle.message[0]) {
        journal_notice(host->journal, "%s", host->launch->obstacle.message);
        preload->untraced_notices = MOST_UNTRACED_NOTICES;
    }
    return preload;
}

static int descriptor(const void *trace)
{
    const struct preload *preload = trace;

    return trace == &served_by_another ? -1 : preload->launch->socket_fd;
}

#define PRELOAD_TRACE(setting, bit)                                                                \
    static bool wants_##setting(const struct settings *settings)                                   \
    {                                                                                              \
        return settings->setting;                                                                  \
    }                                                                                              \
    static void *open_##setting(const struct trace_host *host, bool *fatal, struct error *err)     \
    {                                                                                              \
        return open_preload(bit, host, fatal, err);                                                \
    }                                                                                              \
    const struct trace_ops setting##_trace = { .name = #setting,                                   \
                                               .is_wanted = wants_##setting,                       \
                                               .open = open_##setting,                             \
                                               .descriptor = descriptor,                           \
                                               .read = read_preload,                               \
                                               .close = close_preload }

PRELOAD_TRACE(heap, SHARED_HEAP);
PRELOAD_TRACE(instrument, SHARED_INSTRUMENT);
PRELOAD_TRACE(coverage, SHARED_COVERAGE);
