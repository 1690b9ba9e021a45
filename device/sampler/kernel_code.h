/* The kernel and its modules: where each lies, and what its functions are called. */
#ifndef DEVICE_SAMPLER_KERNEL_CODE_H
#define DEVICE_SAMPLER_KERNEL_CODE_H

#include <pthread.h>
#include <stdatomic.h>

#include "device/sampler/kallsyms.h"
#include "device/sampler/tasks.h"

struct kernel_code {
    struct tasks *tasks;
    uint64_t text_start; /* 0 when the kernel hides its addresses */
    struct identity identity;
    struct mapping kernel; /* stands for every kernel address outside the modules */
    struct address_space modules;
    uint64_t module_list_hash;
    bool modules_checked;

    /* The names are read by a thread of their own, which starts with the first kernel sample. */
    struct kallsyms names;
    pthread_t reader;
    bool names_asked_for;
    bool reader_runs;
    atomic_bool reader_done;
};

void kernel_code_init(struct kernel_code *code, struct tasks *tasks);
/* Accepts a zeroed one. */
void kernel_code_deinit(struct kernel_code *code);

/* The mapping of a kernel address, until the next call. NULL only when memory runs out. */
struct mapping *kernel_code_find(struct kernel_code *code, uint64_t address);
/* Has the next kernel_code_find look whether modules came or went. */
void kernel_code_expire(struct kernel_code *code);

/* False while the names are still being read; with `wait`, never. */
bool kernel_code_names_are_ready(struct kernel_code *code, bool wait);
/* The function at an offset of the kernel's or a module's binary, with `start` as an offset too. */
bool kernel_code_name(const struct kernel_code *code, const struct binary *binary, uint64_t offset,
                      struct kallsyms_function *out);

#endif
