/* Turns the things that records point to into the profile's numbers. */
#include "analyzer/model/intake.h"
#include "analyzer/model/names.h"
#include "format/limits.h"
#include "symbols/resolver.h"

#define KERNEL_PATH "[kernel]"

enum {
    RAW_IMAGE = 0 /* in the place of a record type, in the intake's ids */
};

static uint32_t known_id(const struct profile *profile, uint64_t id, uint32_t type)
{
    return hash_map_get(&profile->intake.ids, id, type) - 1;
}

static uint32_t learn_id(struct profile *profile, uint64_t id, uint32_t type, size_t number)
{
    const bool learnt = hash_map_put(&profile->intake.ids, id, type, (uint32_t)number + 1);

    return store_check(profile, learnt) ? (uint32_t)number : ID_NONE;
}

uint32_t intake_process(struct profile *profile, const struct record_process *process)
{
    const uint32_t known = known_id(profile, process->id, RECORD_PROCESS);

    if (known != ID_NONE)
        return known;
    if (process->pid == 0 && store_newest(profile)->has_idle_task)
        return learn_id(profile, process->id, RECORD_PROCESS, ID_IDLE);

    const struct process added = { store_text(profile, process->name), process->pid, TIME_NEVER };
    if (!STORE_APPEND(profile, &profile->processes, added))
        return ID_NONE;
    return learn_id(profile, process->id, RECORD_PROCESS, profile->processes.count - 1);
}

/* A thread that takes an earlier name of its own again goes on in that name's row. */
uint32_t intake_thread(struct profile *profile, const struct record_thread *thread)
{
    const uint32_t known = known_id(profile, thread->id, RECORD_THREAD);

    if (known != ID_NONE)
        return known;
    const uint32_t process = intake_process(profile, thread->process);
    if (process == ID_NONE)
        return ID_NONE;
    if (process == ID_IDLE)
        return learn_id(profile, thread->id, RECORD_THREAD, ID_IDLE);

    const struct thread added = { store_text(profile, thread->name), thread->tid, process };
    const uint64_t key = (uint64_t)process << 32 | thread->tid;
    const uint32_t name = string_pool_find(&profile->strings, added.name);
    const uint32_t same = hash_map_get(&profile->thread_numbers, key, name);
    if (same != 0 && profile->threads.items[same - 1].name == added.name)
        return learn_id(profile, thread->id, RECORD_THREAD, same - 1);

    if (!STORE_APPEND(profile, &profile->threads, added))
        return ID_NONE;
    const uint32_t count = (uint32_t)profile->threads.count;
    store_check(profile, hash_map_put(&profile->thread_numbers, key, name, count));
    return learn_id(profile, thread->id, RECORD_THREAD, count - 1);
}

/* Files a new image under the key that the recording knows it by. */
static uint32_t add_image(struct profile *profile, struct image image, uint64_t key, uint32_t type)
{
    image.recording = store_newest_number(profile);
    if (profile->failed || !STORE_APPEND(profile, &profile->images, image))
        return ID_NONE;
    return learn_id(profile, key, type, profile->images.count - 1);
}

uint32_t intake_image(struct profile *profile, const struct record_binary *binary)
{
    const uint32_t known = known_id(profile, binary->id, RECORD_BINARY);

    if (known != ID_NONE)
        return known;
    const bool kernel = binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE;
    const struct image image = {
        .binary = store_binary(profile, binary->path, kernel),
        .kind = binary->kind,
        .raw_path = store_raw_text(profile, binary->path),
        .identity = binary->identity,
    };
    return add_image(profile, image, binary->id, RECORD_BINARY);
}

/* Equal names have one address. */
static const char *program_of(const struct profile *profile, uint32_t thread)
{
    return profile->processes.items[profile->threads.items[thread].process].name;
}

/* A ROM file can name addresses that have no mapping, by the name of the program that ran. */
static uint32_t raw_image(struct profile *profile, bool kernel, uint32_t thread)
{
    const char *program = program_of(profile, thread);
    const uint64_t key = kernel ? 0 : (uintptr_t)program;
    const uint32_t known = known_id(profile, key, RAW_IMAGE);

    if (known != ID_NONE)
        return known;
    const struct image image = {
        .binary = kernel ? store_binary(profile, KERNEL_PATH, true) : ID_UNKNOWN,
        .kind = kernel ? RESOLVER_KERNEL : RESOLVER_RAW,
        .raw_path = kernel ? KERNEL_PATH : program,
    };
    return add_image(profile, image, key, RAW_IMAGE);
}

static uint32_t mapped_image(struct profile *profile, const struct record_binary *binary)
{
    struct intake *intake = &profile->intake;

    if (intake->last_binary_id != binary->id) {
        intake->last_binary_id = binary->id;
        intake->last_image = intake_image(profile, binary);
    }
    return intake->last_image;
}

static uint32_t stack_with(struct profile *profile, uint32_t parent,
                           const struct record_frame *frame, uint32_t thread)
{
    const uint32_t image = frame->mapping ? mapped_image(profile, frame->mapping->binary)
                                          : raw_image(profile, frame->kernel, thread);
    const uint64_t offset = record_frame_offset(frame) - frame->returns;

    return image == ID_NONE ? ID_NONE : store_stack(profile, parent, image, offset, frame->kernel);
}

static uint32_t cached_stack(const struct intake *intake, uint32_t frame_id)
{
    return frame_id < intake->stack_of_frame.count ? intake->stack_of_frame.items[frame_id] : 0;
}

static void cache_stack(struct profile *profile, uint32_t frame_id, uint32_t stack)
{
    struct intake *intake = &profile->intake;

    if (frame_id == 0 || frame_id > FORMAT_MAX_TABLE_ENTRIES)
        return;
    while (intake->stack_of_frame.count <= frame_id) {
        if (!STORE_APPEND(profile, &intake->stack_of_frame, 0))
            return;
    }
    intake->stack_of_frame.items[frame_id] = stack;
}

/* Goes outwards to the first frame that this segment has used before, then back in. */
static uint32_t stack_of(struct profile *profile, const struct record_frame *innermost,
                         uint32_t thread)
{
    struct intake *intake = &profile->intake;
    const uint64_t program = (uintptr_t)program_of(profile, thread);
    uint32_t stack = STACK_NONE;
    bool shared = true;

    intake->chain.count = 0;
    for (const struct record_frame *frame = innermost; frame; frame = frame->caller) {
        stack = cached_stack(intake, frame->id);
        if (stack == 0 && frame->id != 0) {
            stack = hash_map_get(&intake->raw_stacks, program, frame->id);
            shared = stack == 0;
        }
        if (stack != 0)
            break;
        if (!STORE_APPEND(profile, &intake->chain, frame))
            return ID_NONE;
        stack = frame->end < STACK_ROOT_COUNT ? frame->end : STACK_CUT;
    }
    /* A raw user address means something else in each program, though its frame is the same. */
    while (intake->chain.count > 0 && stack != ID_NONE) {
        const struct record_frame *frame = intake->chain.items[--intake->chain.count];
        stack = stack_with(profile, stack, frame, thread);
        shared = shared && (frame->mapping || frame->kernel);
        if (shared)
            cache_stack(profile, frame->id, stack);
        else if (frame->id != 0 && stack != ID_NONE)
            store_check(profile, hash_map_put(&intake->raw_stacks, program, frame->id, stack));
    }
    return stack;
}

struct site intake_site(struct profile *profile, const struct record_thread *thread,
                        const struct record_frame *stack, uint32_t cpu)
{
    const uint32_t id = intake_thread(profile, thread);

    if (cpu < FORMAT_MAX_CPUS)
        profile->totals.cpus = MAX_OF(profile->totals.cpus, cpu + 1);
    return (struct site){
        .shift = stack->address - (record_frame_offset(stack) - stack->returns),
        .thread = id,
        .stack = id == ID_NONE ? ID_NONE : stack_of(profile, stack, id),
        .cpu = cpu < FORMAT_MAX_CPUS ? (uint16_t)cpu : SITE_CPU_UNKNOWN,
        .recording = (uint16_t)store_newest_number(profile),
    };
}

uint32_t intake_function_at(struct profile *profile, const struct record_thread *thread,
                            const struct record_frame *frame)
{
    const uint32_t id = intake_thread(profile, thread);
    const uint32_t stack = id == ID_NONE ? ID_NONE : stack_with(profile, STACK_NONE, frame, id);

    return stack == ID_NONE ? ID_UNKNOWN : store_location_of(profile, stack)->function;
}

void intake_restate_process(struct profile *profile, const struct record_process *process)
{
    const uint32_t id = intake_process(profile, process);

    if (id != ID_NONE && id != ID_IDLE)
        profile->processes.items[id].name = store_text(profile, process->name);
}

void intake_restate_thread(struct profile *profile, const struct record_thread *thread)
{
    const uint32_t id = intake_thread(profile, thread);

    if (id != ID_NONE && id != ID_IDLE)
        profile->threads.items[id].name = store_text(profile, thread->name);
}

void intake_restate_binary(struct profile *profile, const struct record_binary *binary)
{
    const uint32_t id = intake_image(profile, binary);

    if (id != ID_NONE && binary->identity.kind != IDENTITY_NONE)
        names_set_identity(profile, id, &binary->identity);
}

void intake_mapping(struct profile *profile, const struct record_mapping *mapping)
{
    const uint32_t image = intake_image(profile, mapping->binary);
    const uint64_t from_ns = intake_time(profile, mapping->time_ns);
    const uint64_t duration_ns = MIN_OF(mapping->duration_ns, INTAKE_MAX_TIME_NS);
    const struct code_map map = {
        .process = mapping->process ? intake_process(profile, mapping->process) : ID_NONE,
        .binary = image == ID_NONE ? ID_UNKNOWN : profile->images.items[image].binary,
        .start = mapping->start,
        .length = mapping->length,
        .offset = mapping->offset,
        .from_ns = from_ns,
        .to_ns = duration_ns > 0 ? from_ns + duration_ns : TIME_NEVER,
        .identity = mapping->binary->identity,
    };
    const uint32_t known = known_id(profile, mapping->id, RECORD_MAPPING);

    if (image != ID_NONE)
        names_set_load_address(profile, image, mapping->start - mapping->offset);
    if (known != ID_NONE)
        profile->traces.code_maps.items[known] = map;
    else if (STORE_APPEND(profile, &profile->traces.code_maps, map))
        learn_id(profile, mapping->id, RECORD_MAPPING, profile->traces.code_maps.count - 1);
}
