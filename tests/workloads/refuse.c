/* Runs a command for which some system calls fail, as in a container or on a small kernel.
 * "waitid" fails as it does with __WALL before Linux 4.7.
 * Usage: refuse CALL[,CALL] COMMAND [ARG..] */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse(unsigned number, unsigned error)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = { sizeof code / sizeof code[0], code };

    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        unsigned number;
        unsigned error;
    } calls[] = {
        { "perf_event_open", SYS_perf_event_open, EPERM },
        { "ptrace", SYS_ptrace, EPERM },
        { "process_vm_readv", SYS_process_vm_readv, ENOSYS },
        { "waitid", SYS_waitid, EINVAL },
    };

    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return 125;
    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++) {
        if (strstr(argv[1], calls[i].name) && refuse(calls[i].number, calls[i].error) < 0) {
            perror("seccomp");
            return 125;
        }
    }
    /* LeakSanitizer needs ptrace, and fails its program without. */
    if (strstr(argv[1], "ptrace"))
        setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
