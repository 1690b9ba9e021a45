/* The processes that the user could choose to record. */
#ifndef DEVICE_UI_PROCESS_LIST_H
#define DEVICE_UI_PROCESS_LIST_H

#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

struct listed_process {
    pid_t pid;
    char name[16];     /* the kernel's, which is cut to 15 bytes */
    char command[160]; /* the start of its command line */
};

struct process_list {
    ARRAY(struct listed_process) processes;
};

/* Fills a zeroed list, sorted by name. Left out are kernel threads, zombies, this process and,
 * unless it runs as root, the processes of other users. */
int process_list_read(struct process_list *list, struct error *err);
void process_list_deinit(struct process_list *list);

/* False for a process that has gone, and for kernel threads and zombies, which have no command. */
bool process_list_describe(pid_t pid, struct listed_process *process);

#endif
