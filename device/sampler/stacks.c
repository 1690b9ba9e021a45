#include "device/sampler/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/sampler/process_maps.h"
#include "device/unwind/unwind.h"

enum {
    USUAL_KERNEL_STACK_LIMIT = 127
};

struct stacks {
    struct tasks *tasks;
    struct carried_names *names;
    bool raw_addresses;
    uint32_t longest_kernel_chain; /* one so long may not have reached the user's side */
    struct unwinder *unwinder;     /* NULL without stacks */
    uint64_t time_ns;              /* of the sample being unwound */
    struct unwind_frame unwound[STACK_MOST_FRAMES];
    struct stack_frame taken[STACK_MOST_FRAMES];
    struct record_frame linked[STACK_MOST_FRAMES];
};

static bool find_mapping(void *context, void *process, uint64_t address, struct unwind_mapping *out)
{
    const struct stacks *stacks = context;
    struct mapping *mapping = process_maps_find(process, address, stacks->time_ns);

    if (!mapping)
        return false;
    *out = (struct unwind_mapping){
        .start = mapping->from,
        .end = mapping->to,
        .offset = mapping->record.offset + (mapping->from - mapping->record.start),
        .binary = mapping->binary->record.kind == BINARY_ANONYMOUS ? 0 : mapping->binary->record.id,
        .identity = &mapping->binary->record.identity,
        .handle = mapping,
    };
    return true;
}

static int open_binary(void *context, void *owner, uint32_t id)
{
    const struct stacks *stacks = context;
    const struct process *process = owner;

    for (size_t i = 0; i < process->space.mappings.count; i++) {
        const struct mapping *mapping = &process->space.mappings.items[i];
        if (mapping->binary->record.id == id) {
            binaries_identify(stacks->tasks->binaries, mapping->binary, &mapping->record);
            return binaries_open_content(stacks->tasks->binaries, mapping->binary,
                                         &mapping->record);
        }
    }
    return -1;
}

static void warn(void *context, const char *text)
{
    const struct stacks *stacks = context;

    journal_notice(stacks->tasks->journal, "%s", text);
}

static void forget_binary(void *context, uint32_t id)
{
    unwind_forget_binary(context, id);
}

/* The kernel's limit counts the sampled address too, and cannot change while it is in use. */
static uint32_t read_longest_kernel_chain(void)
{
    unsigned long limit = USUAL_KERNEL_STACK_LIMIT;
    char text[16];

    if (file_read_text("/proc/sys/kernel/perf_event_max_stack", text, sizeof text) > 0)
        limit = MIN_OF(strtoul(text, NULL, 10), limit);
    return limit > 0 ? (uint32_t)limit - 1 : 0;
}

struct stacks *stacks_open(const struct settings *settings, struct tasks *tasks,
                           struct carried_names *names, struct error *err)
{
    struct stacks *stacks = calloc(1, sizeof *stacks);

    if (!stacks) {
        error_no_memory(err);
        return NULL;
    }
    stacks->tasks = tasks;
    stacks->names = names;
    stacks->raw_addresses = !settings->binaries;
    if (!settings->calls && !settings->off_cpu)
        return stacks;
    stacks->longest_kernel_chain = read_longest_kernel_chain();
    if (!unwind_supported()) {
        journal_notice(tasks->journal, "stacks end where they leave the kernel: this processor's "
                                       "programs cannot be unwound");
        return stacks;
    }

    const struct unwind_host host = { stacks, find_mapping, open_binary, warn };
    stacks->unwinder = unwind_open(&host, settings->unwind_dir, err);
    if (!stacks->unwinder) {
        free(stacks);
        return NULL;
    }
    tasks->binaries->forget = forget_binary;
    tasks->binaries->forget_context = stacks->unwinder;
    return stacks;
}

void stacks_close(struct stacks *stacks)
{
    if (!stacks)
        return;
    stacks->tasks->binaries->forget = NULL;
    if (stacks->unwinder)
        unwind_close(stacks->unwinder);
    free(stacks);
}

static void add_user_frame(struct stack *stack, uint64_t address, const struct mapping *mapping,
                           bool returns)
{
    stack->frames[stack->count++] = (struct stack_frame){
        .address = address,
        .mapping_id = mapping ? mapping->record.id : 0,
        .returns = returns,
    };
}

static void add_kernel_frames(struct stack *stack, const struct event_sample *sample)
{
    stack->frames[stack->count++] =
        (struct stack_frame){ .address = sample->address, .kernel = true };
    for (size_t i = 0; i < sample->kernel_depth && i < USUAL_KERNEL_STACK_LIMIT - 1; i++) {
        struct stack_frame *frame = &stack->frames[stack->count++];
        *frame = (struct stack_frame){ .kernel = true, .returns = true };
        memcpy(&frame->address, (const uint64_t *)sample->kernel_chain + i, sizeof frame->address);
    }
}

static enum stack_end add_unwound_frames(struct stacks *stacks, struct stack *stack,
                                         struct process *process, const struct event_sample *sample)
{
    const struct unwind_sample input = { process, sample->registers, sample->stack,
                                         sample->stack_size, sample->kernel };
    const struct unwind_result result =
        unwind_stack(stacks->unwinder, &input, stacks->unwound, STACK_MOST_FRAMES - stack->count);

    /* During an exec, the registers still belong to the program before. */
    if (sample->kernel && !stacks->unwound[0].handle)
        return STACK_CUT;
    for (size_t i = 0; i < result.count; i++) {
        const struct unwind_frame *frame = &stacks->unwound[i];
        add_user_frame(stack, frame->address, frame->handle, frame->returns);
    }
    return result.end == UNWIND_WHOLE ? STACK_WHOLE : STACK_CUT;
}

struct stack stacks_take(struct stacks *stacks, struct process *process, const struct event *event,
                         bool with_callers)
{
    const struct event_sample *sample = &event->sample;
    struct stack stack = { .frames = stacks->taken };
    const struct mapping *mapping =
        sample->kernel
            ? NULL
            : process_maps_locate(stacks->tasks, process, sample->address, event->time_ns);
    const bool ends_in_kernel =
        sample->kernel && sample->kernel_depth >= stacks->longest_kernel_chain;

    stacks->time_ns = event->time_ns;
    if (sample->kernel)
        add_kernel_frames(&stack, sample);
    if (stacks->unwinder && sample->registers && !ends_in_kernel) {
        stack.end = add_unwound_frames(stacks, &stack, process, sample);
        return stack;
    }

    if (!sample->kernel)
        add_user_frame(&stack, sample->address, mapping, false);
    const bool has_no_user_side = sample->kernel && !sample->registers &&
                                  (stacks->unwinder || process->space.mappings.count == 0);
    if (!with_callers)
        stack.end = STACK_NONE;
    else if (sample->shed)
        stack.end = STACK_SHED;
    else
        stack.end = has_no_user_side && !ends_in_kernel ? STACK_WHOLE : STACK_CUT;
    return stack;
}

/* `likely` is the mapping of the frame before, or NULL. */
static const struct mapping *find_identified(struct stacks *stacks, const struct process *process,
                                             const struct stack_frame *frame, uint64_t address,
                                             const struct mapping *likely)
{
    if (!frame->kernel && likely && likely->record.id == frame->mapping_id &&
        address >= likely->from && address < likely->to)
        return likely;

    const struct mapping *mapping = frame->kernel ? kernel_code_find(stacks->names->kernel, address)
                                                  : address_space_find(&process->space, address);
    if (!mapping || (!frame->kernel && mapping->record.id != frame->mapping_id))
        return NULL;
    binaries_identify(stacks->tasks->binaries, mapping->binary, &mapping->record);
    return mapping;
}

static const struct mapping *mapping_of(struct stacks *stacks, const struct process *process,
                                        const struct stack_frame *frame,
                                        const struct mapping *likely)
{
    /* A call can be the last instruction of its mapping. */
    const uint64_t address = frame->address - (frame->returns ? 1 : 0);
    const struct mapping *mapping = find_identified(stacks, process, frame, address, likely);

    if (mapping)
        carried_names_want(stacks->names, mapping->binary,
                           address - mapping->record.start + mapping->record.offset);
    return mapping;
}

const struct record_frame *stacks_link(struct stacks *stacks, const struct process *process,
                                       const struct stack *stack)
{
    const struct mapping *mapping = NULL;

    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *frame = &stack->frames[i];
        if (!stacks->raw_addresses)
            mapping = mapping_of(stacks, process, frame, mapping);
        stacks->linked[i] = (struct record_frame){
            .caller = i + 1 < stack->count ? &stacks->linked[i + 1] : NULL,
            .mapping = mapping ? &mapping->record : NULL,
            .address = frame->address,
            .end = (uint8_t)stack->end,
            .kernel = frame->kernel,
            .returns = frame->returns,
        };
    }
    return stacks->linked;
}
