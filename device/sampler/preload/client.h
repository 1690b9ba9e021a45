/* A process that has libpiprof.so in it, with our own copy of all that it has told. Whatever comes
 * from the process is checked as it is copied, and nothing in the copy points into its memory. */
#ifndef DEVICE_SAMPLER_PRELOAD_CLIENT_H
#define DEVICE_SAMPLER_PRELOAD_CLIENT_H

#include "base/arena.h"
#include "device/sampler/preload/shared_file.h"
#include "device/sampler/preload/tick_rate.h"
#include "device/sampler/process_copy.h"

/* What all clients of a recording have in common. */
struct client_host {
    struct tasks *tasks;
    struct journal *journal;
    uint32_t traces; /* enum shared_trace */
    struct tick_rate tick_rate;
    uint32_t last_site_id;
    uint32_t last_owner_id;
    uint32_t last_call_id;
};

struct client_mapping {
    struct record_mapping record;
    struct binary *binary; /* the mapping is one of its users */
    uint64_t from;
    uint64_t to;
    bool is_present;
    bool is_forgotten; /* the process has been told that it is gone */
};

struct client_thread {
    struct record_thread record;
    char name[TASK_NAME_BYTES];
};

struct client_level {
    uint32_t offset; /* in the shared file, as in the entries below */
    uint32_t id;
    uint64_t bytes; /* as last stored */
    uint64_t peak;
    bool was_stored;
};

struct client_site {
    uint32_t offset;
    uint32_t id;
    uint32_t owner_id;
    const struct record_thread *thread;
    const struct record_frame *stack;
    struct shared_site_totals stored;
};

struct client_call {
    uint32_t offset;
    uint32_t id;
    const struct record_thread *thread;
    const struct record_frame *stack;
    const struct record_frame *site;
    uint64_t open_ticks; /* spent in it that its totals lack, while they show `closed_ticks` */
    uint64_t closed_ticks;
    struct shared_call_totals stored;
    uint64_t stored_ns;
};

/* It must not move. The arrays are in the order of the entries. */
struct client {
    struct client_host *host;
    struct process_copy process;
    uint32_t uid; /* when it began */
    uint32_t elf_machine;
    uint32_t word_size;
    struct tick_rate tick_rate;
    struct shared_file file;
    struct arena arena;

    uint32_t taken;  /* the end of the entries that have been copied */
    bool is_damaged; /* the next made no sense */
    ARRAY(struct client_mapping *) mappings;
    ARRAY(struct client_thread *) threads;
    ARRAY(const struct record_frame *) frames;
    ARRAY(struct client_level) owners;
    ARRAY(struct client_site) sites;
    ARRAY(struct client_call) calls;
    ARRAY(uint32_t) lanes;
    uint32_t bad_frees;

    struct client_level heap;
    uint32_t missed_blocks; /* as last stored */
    uint32_t missed_calls;
    uint32_t troubles;
    uint64_t reading_ns; /* the time in the records of its latest reading */
    bool was_scanned;
};

/* NULL with errno set. */
struct client *client_open(struct client_host *host, const struct process *process);
void client_close(struct client *client);

/* Copies the new entries, and stores the bad frees among them. */
void client_take_entries(struct client *client);
/* Brings the names of the process and its threads up to date. */
void client_refresh_names(struct client *client);

#endif
