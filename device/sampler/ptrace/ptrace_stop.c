#include "device/sampler/ptrace/ptrace_stop.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "device/sampler/procfs.h"

enum {
    REGSET_GENERAL = 1,           /* NT_PRSTATUS */
    FIRST_RESTART_ERROR = 512,    /* ERESTARTSYS; these three never leave the kernel */
    RESTART_UNLESS_HANDLED = 514, /* ERESTARTNOHAND */
    LAST_RESTART_ERROR = 516,     /* ERESTART_RESTARTBLOCK */

    ARM_STATUS_WORD = 16,
    ARM_FIRST_ARGUMENT_WORD = 17,
    ARM_THUMB_BIT = 0x20,
    THUMB_SVC = 0xdf00,

    ARM64_EPOLL_PWAIT = 22,
    ARM64_EPOLL_PWAIT2 = 441,
    MOST_DESCRIPTORS_SEARCHED = 1024,
};

#define ARM_SVC UINT32_C(0xef000000)
#define ARM64_SVC UINT32_C(0xd4000001)

/* Where a register set, known by its size, has what a system call uses. */
struct abi {
    size_t size;
    uint32_t word_bytes;
    uint32_t result_word;
    uint32_t number_word;
    uint32_t pc_word;
    int64_t close_number; /* close(2) has done its work even when it fails with EINTR */
    bool is_x86;
};

static const struct abi abis[] = {
    { 27 * 8, 8, 10, 15, 16, 3, true }, /* x86-64 */
    { 17 * 4, 4, 6, 11, 12, 6, true },  /* i386 */
    { 34 * 8, 8, 0, 8, 32, 57, false }, /* arm64 */
    { 18 * 4, 4, 0, 7, 15, 6, false },  /* ARM */
};

long ptrace_call(int request, uint32_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)request, (long)tid, address, data);
}

static bool move_registers(int request, struct ptrace_stop *stop)
{
    struct iovec span = { stop->raw, stop->raw_size };
    const bool moved = ptrace_call(request, stop->tid, REGSET_GENERAL, (uintptr_t)&span) == 0;

    stop->raw_size = span.iov_len;
    return moved;
}

static const struct abi *abi_of(const struct ptrace_stop *stop)
{
    for (size_t i = 0; i < COUNT_OF(abis); i++) {
        if (abis[i].size == stop->raw_size)
            return &abis[i];
    }
    return NULL;
}

/* Words are signed, as results are. Only little-endian processors come here. */
static int64_t word(const struct ptrace_stop *stop, uint32_t index)
{
    int32_t narrow = 0;

    if (stop->word_bytes == sizeof(int64_t))
        return (int64_t)stop->raw[index];
    memcpy(&narrow, (const uint8_t *)stop->raw + index * sizeof narrow, sizeof narrow);
    return narrow;
}

static void set_word(struct ptrace_stop *stop, uint32_t index, int64_t value)
{
    memcpy((uint8_t *)stop->raw + index * stop->word_bytes, &value, stop->word_bytes);
}

/* x86 keeps the call's number aside, and decides on a restart after the stop. */

static enum call_state x86_call_state(const struct ptrace_stop *stop, const struct abi *abi)
{
    const int64_t result = word(stop, abi->result_word);

    if (word(stop, abi->number_word) < 0)
        return CALL_NONE;
    if (result <= -FIRST_RESTART_ERROR && result >= -LAST_RESTART_ERROR)
        return CALL_RESTARTING;
    return result == -EINTR ? CALL_INTERRUPTED : CALL_RETURNING;
}

/* ARM has decided before the stop and keeps no sign of the call, so the code must tell, and a
 * restart means setting the registers back to the call's start. */

static uint32_t call_bytes(const struct ptrace_stop *stop)
{
    const bool is_thumb = stop->word_bytes == 4 && (word(stop, ARM_STATUS_WORD) & ARM_THUMB_BIT);

    return is_thumb ? 2 : 4;
}

static enum call_state arm_call_state(const struct ptrace_stop *stop, const struct abi *abi)
{
    const uint32_t size = call_bytes(stop);
    const uint32_t arm_call = size == 2 ? THUMB_SVC : ARM_SVC;
    const uint32_t call = stop->word_bytes == 8 ? ARM64_SVC : arm_call;
    uint8_t code[8] = { 0 };

    procfs_read_memory(stop->tid, stop->registers.pc - size, code, 2 * size);
    if (memcmp(code, &call, size) == 0)
        return word(stop, abi->result_word) == -EINTR ? CALL_INTERRUPTED : CALL_RETURNING;
    return memcmp(code + size, &call, size) == 0 ? CALL_RESTARTING : CALL_NONE;
}

/* False unless the thread has exactly one. */
static bool find_only_epoll(uint32_t tid, int64_t *fd)
{
    static const char epoll_link[] = "anon_inode:[eventpoll]";
    struct pid_list fds = { 0 };
    unsigned found = 0;

    if (!procfs_list_descriptors(tid, &fds) || fds.ids.count > MOST_DESCRIPTORS_SEARCHED)
        fds.ids.count = 0;
    for (size_t i = 0; i < fds.ids.count; i++) {
        char path[48];
        char link[sizeof epoll_link + 1] = "";
        text_format(path, sizeof path, "/proc/%" PRIu32 "/fd/%" PRIu32, tid, fds.ids.items[i]);
        if (readlink(path, link, sizeof link - 1) > 0 && strcmp(link, epoll_link) == 0) {
            *fd = fds.ids.items[i];
            found++;
        }
    }
    ARRAY_DEINIT(&fds.ids);
    return found == 1;
}

/* The result has overwritten the first argument, and arm64 does not show a tracer its copy. */
static bool read_first_argument(const struct ptrace_stop *stop, const struct abi *abi,
                                int64_t *argument)
{
    const int64_t number = word(stop, abi->number_word);

    if (stop->word_bytes == 4) {
        *argument = word(stop, ARM_FIRST_ARGUMENT_WORD);
        return true;
    }
    return (number == ARM64_EPOLL_PWAIT || number == ARM64_EPOLL_PWAIT2) &&
           find_only_epoll(stop->tid, argument);
}

static bool has_handler(uint32_t tid, int signal)
{
    uint64_t caught = UINT64_MAX;

    if (signal == 0)
        return false;
    procfs_status_field(tid, "SigCgt:", 16, &caught);
    return (caught >> (signal - 1) & 1) != 0;
}

/* The return from a handler looks just like the call that the handler interrupted, but with other
 * arguments. A place where that has happened copes with EINTR, and is left alone from then on. */
static bool was_signalled(const struct call_history *history, uint64_t sp)
{
    for (size_t i = 0; i < history->signalled_count; i++) {
        if (history->signalled[i] == sp)
            return true;
    }
    return history->signalled_count == COUNT_OF(history->signalled);
}

static void note_signalled(struct call_history *history, uint64_t sp)
{
    if (!was_signalled(history, sp))
        history->signalled[history->signalled_count++] = sp;
}

static void arm_restart_call(struct ptrace_stop *stop, const struct abi *abi,
                             struct call_history *history, int signal)
{
    const uint64_t pc = stop->registers.pc;
    const uint64_t sp = stop->registers.sp;
    int64_t argument = word(stop, abi->result_word);
    const bool is_rewound = history->rewound.pc == pc && history->rewound.sp == sp &&
                            history->rewound.first_argument == (uint64_t)argument;

    if (!is_rewound)
        history->rewound.pc = 0;
    if (!is_rewound && stop->call != CALL_INTERRUPTED)
        return;

    if (has_handler(stop->tid, signal)) {
        note_signalled(history, sp);
        if (!is_rewound)
            return;
        /* The signal came right behind our stop, and the program must hear of it. */
        history->rewound.pc = 0;
        set_word(stop, abi->pc_word, (int64_t)(pc + call_bytes(stop)));
        set_word(stop, abi->result_word, -EINTR);
        move_registers(PTRACE_SETREGSET, stop);
    } else if (!is_rewound && !was_signalled(history, sp) &&
               read_first_argument(stop, abi, &argument)) {
        history->rewound.pc = pc - call_bytes(stop);
        history->rewound.sp = sp;
        history->rewound.first_argument = (uint64_t)argument;
        set_word(stop, abi->pc_word, (int64_t)history->rewound.pc);
        set_word(stop, abi->result_word, argument);
        move_registers(PTRACE_SETREGSET, stop);
    }
}

/* The interface */

bool ptrace_stop_read(struct ptrace_stop *stop, uint32_t tid)
{
    stop->tid = tid;
    stop->raw_size = sizeof stop->raw;
    if (!move_registers(PTRACE_GETREGSET, stop))
        return false;

    const struct abi *abi = abi_of(stop);
    if (!abi || !unwind_registers_from_prstatus(stop->raw, stop->raw_size, &stop->registers))
        return false;
    stop->word_bytes = abi->word_bytes;
    stop->call = abi->is_x86 ? x86_call_state(stop, abi) : arm_call_state(stop, abi);
    return true;
}

void ptrace_stop_restart_call(struct ptrace_stop *stop, struct call_history *history, int signal)
{
    const struct abi *abi = abi_of(stop);

    if (word(stop, abi->number_word) == abi->close_number)
        return;
    if (!abi->is_x86) {
        arm_restart_call(stop, abi, history, signal);
    } else if (stop->call == CALL_INTERRUPTED) {
        set_word(stop, abi->result_word, -RESTART_UNLESS_HANDLED);
        move_registers(PTRACE_SETREGSET, stop);
    }
}
