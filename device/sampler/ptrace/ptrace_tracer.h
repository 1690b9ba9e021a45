/* The process that traces. A thread of the recorder would not do: the command's stops would reach
 * the recorder's waitpid, and Ctrl-Z would stop the tracer before it had passed that signal on. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_TRACER_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_TRACER_H

#include "device/sampler/backend.h"

/* The life of a freshly forked process. It attaches, sends MESSAGE_PROGRESS or MESSAGE_FAILURE, and
 * then samples until it is told to finish or the recorder has gone. Its exit lets the threads go.
 */
_Noreturn void ptrace_tracer_run(const struct backend_request *request, bool has_schedstat,
                                 int link_fd);

#endif
