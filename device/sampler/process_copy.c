#include "device/sampler/process_copy.h"

#include "base/text.h"

void process_copy_take(struct process_copy *copy, const struct process *process)
{
    text_copy(copy->name, sizeof copy->name, process->name);
    copy->record = process->record;
    copy->record.name = copy->name;
}

const struct process *process_copy_find(const struct process_copy *copy, const struct tasks *tasks)
{
    const struct process *process = object_map_get(&tasks->processes, copy->record.pid);

    return process && process->record.id == copy->record.id && process_is_live(process) ? process
                                                                                        : NULL;
}

uint64_t process_copy_end_ns(const struct process_copy *copy, const struct tasks *tasks,
                             uint64_t now_ns)
{
    const struct process *process = object_map_get(&tasks->processes, copy->record.pid);
    uint64_t end_ns = 0;

    if (process && process->record.id != copy->record.id) {
        end_ns = process->born_ns;
    } else if (process && !process_is_live(process)) {
        for (const struct thread *thread = process->threads; thread; thread = thread->next)
            end_ns = MAX_OF(end_ns, thread->ended_ns);
    }
    return end_ns != 0 ? end_ns : now_ns;
}
