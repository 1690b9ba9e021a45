#include "device/sampler/ptrace/ptrace_attach.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    FOLLOWED = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
               PTRACE_O_TRACEEXIT
};

static uint32_t tracer_of(uint32_t tid)
{
    uint64_t tracer = 0;

    procfs_status_number(tid, "TracerPid:", &tracer);
    return (uint32_t)tracer;
}

bool ptrace_attach_holds(uint32_t tid)
{
    return tracer_of(tid) == (uint32_t)getpid();
}

static int explain_refusal(uint32_t tid, bool is_command, int cause, struct error *err)
{
    const uint32_t tracer = tracer_of(tid);
    const bool is_root = geteuid() == 0;
    char path[32];
    char scope[8];
    struct stat status;

    if (tracer != 0)
        return error_set(err, "pid %" PRIu32 " traces it already; end that debugger or recording",
                         tracer);
    text_format(path, sizeof path, "/proc/%" PRIu32 "/stat", tid);
    if (!is_root && stat(path, &status) == 0 && status.st_uid != geteuid())
        return error_set(err, "it is another user's, or privileged; run as root");

    file_read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (scope[0] == '3')
        return error_set(err, "kernel.yama.ptrace_scope is 3; boot with it set to 0");
    if (!is_root && scope[0] == '1' && !is_command)
        return error_set(err, "kernel.yama.ptrace_scope is 1; start the program with 'piprof run', "
                              "run as root, or set that to 0");
    if (!is_root && scope[0] == '2')
        return error_set(err, "kernel.yama.ptrace_scope is 2; run as root, or set that to 0");
    return error_set(err,
                     "%s; let the container or the security policy allow ptrace (for Docker, "
                     "--cap-add SYS_PTRACE)",
                     strerror(cause));
}

/* Returns 1 when it took hold, and 0 for a thread that has ended or came with its parent. */
static int seize(struct ptrace_sampling *sampling, uint32_t pid, uint32_t tid, struct error *err)
{
    const bool is_command = sampling->request->scope == SCOPE_COMMAND;
    struct procfs_stat stat;

    if (ptrace_call(PTRACE_SEIZE, tid, 0, FOLLOWED) < 0) {
        const int cause = errno;
        if (!procfs_read_stat(pid, tid, &stat) || !procfs_is_alive(&stat) ||
            ptrace_attach_holds(tid))
            return 0;
        return explain_refusal(tid, is_command, cause, err);
    }

    struct traced_thread *thread = ptrace_threads_add(&sampling->table, pid, tid);
    if (!thread)
        return error_no_memory(err);
    if (!is_command)
        ptrace_sampling_begin(sampling, thread, false);
    return 1;
}

/* Threads that are not yet held may start others, so the list is read until it brings no more. */
static int seize_process(struct ptrace_sampling *sampling, uint32_t pid, struct error *err)
{
    struct pid_list tids = { 0 };
    int result = 1;

    while (result > 0) {
        result = 0;
        procfs_list_threads(pid, &tids);
        for (size_t i = 0; i < tids.ids.count && result >= 0; i++) {
            if (object_map_get(&sampling->table.threads, tids.ids.items[i]))
                continue;
            const int seized = seize(sampling, pid, tids.ids.items[i], err);
            result = seized != 0 ? seized : result;
        }
    }
    ARRAY_DEINIT(&tids.ids);
    return result;
}

int ptrace_attach_all(struct ptrace_sampling *sampling, struct error *err)
{
    const struct backend_request *request = sampling->request;

    for (size_t i = 0; i < request->pids->ids.count; i++) {
        const uint32_t pid = request->pids->ids.items[i];
        if (seize_process(sampling, pid, err) == 0 || request->best_effort)
            continue;
        if (request->scope == SCOPE_COMMAND)
            return error_prefix(err, "cannot trace the command");
        return error_prefix(err, "cannot trace pid %" PRIu32, pid);
    }
    if (request->scope == SCOPE_COMMAND && sampling->table.threads.entries.count == 0)
        return error_set(err, "cannot see the command in /proc; mount /proc");
    return 0;
}
