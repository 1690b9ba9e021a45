#include "device/sampler/perf/perf_layout.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

/* Newer than the oldest kernel headers that we build with. */
enum {
    FORMAT_LOST = 1 << 4,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_SWITCH_OUT_PREEMPT = 1 << 14,
};

enum {
    WORD = sizeof(uint64_t),
    BUILD_ID_BYTES = 20,
    LARGEST_TASK_RECORD = 4096 + 128
};

int perf_layout_open(const struct perf_event_attr *attr, int32_t tid, int32_t cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr software_event(uint64_t config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

struct perf_event_attr perf_layout_ring_owner(uint32_t wake_bytes)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);

    attr.disabled = 1;
    attr.exclude_kernel = 1;
    attr.watermark = 1;
    attr.wakeup_watermark = wake_bytes;
    return attr;
}

bool perf_layout_has_stacks(const struct perf_layout *layout, enum perf_stream stream)
{
    /* A switch happens in the kernel, so without the kernel there is no sample of it. */
    return stream == STREAM_WAITS ? layout->kernel : stream == STREAM_SAMPLES && layout->stacks;
}

uint32_t perf_layout_largest_record(const struct perf_layout *layout, enum perf_stream stream)
{
    return LARGEST_TASK_RECORD + (perf_layout_has_stacks(layout, stream) ? layout->stack_bytes : 0);
}

static void ask_for_tasks(const struct perf_layout *layout, struct perf_event_attr *attr)
{
    attr->task = 1;
    attr->comm = 1;
    attr->comm_exec = 1;
    attr->mmap = layout->mappings;
    attr->mmap2 = layout->mappings;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
    attr->build_id = layout->build_ids;
#endif
}

static void ask_for_stacks(const struct perf_layout *layout, struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_user = 1;
    /* Recent kernels refuse the whole event to a user who may not see their stacks. */
    attr->exclude_callchain_kernel = !layout->kernel;
    attr->sample_regs_user = unwind_perf_register_mask();
    if (attr->sample_regs_user != 0) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = layout->stack_bytes;
    }
}

struct perf_event_attr perf_layout_attr(const struct perf_layout *layout, enum perf_stream stream)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);

    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.sample_type |= layout->with_ids ? PERF_SAMPLE_ID : 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | (layout->lost_counts ? FORMAT_LOST : 0);
    attr.sample_id_all = 1;
    attr.inherit = layout->inherit;
    attr.disabled = layout->from_exec;
    attr.enable_on_exec = layout->from_exec;
    attr.exclude_kernel = !layout->kernel;

    if (stream == STREAM_SAMPLES) {
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
        attr.sample_period = layout->period_ns;
    } else if (stream == STREAM_WAITS) {
        attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        attr.sample_period = 1;
        attr.context_switch = 1;
    }
    if (stream == (layout->tasks_in_samples ? STREAM_SAMPLES : STREAM_TASKS))
        ask_for_tasks(layout, &attr);
    if (perf_layout_has_stacks(layout, stream))
        ask_for_stacks(layout, &attr);
    return attr;
}

static bool is_accepted(const struct perf_layout *layout)
{
    struct perf_event_attr attr = perf_layout_attr(layout, STREAM_TASKS);

    attr.disabled = 1;
    int fd = perf_layout_open(&attr, 0, -1);
    const bool accepted = fd >= 0;
    file_close(&fd);
    return accepted;
}

int perf_layout_probe(struct perf_layout *layout)
{
    struct perf_layout trial = { .mappings = true };
    bool *const features[] = { &trial.kernel, &trial.build_ids, &trial.lost_counts };

    if (!is_accepted(&trial))
        return -1;
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        *features[i] = true;
        *features[i] = is_accepted(&trial);
    }
    layout->kernel = trial.kernel;
    layout->build_ids = trial.build_ids;
    layout->lost_counts = trial.lost_counts;
    return 0;
}

struct perf_counts perf_layout_read_counts(int fd)
{
    uint64_t words[3] = { 0 };

    if (read(fd, words, sizeof words) < 0)
        return (struct perf_counts){ 0 };
    return (struct perf_counts){ words[0], words[1], words[2] };
}

/* Records are in this machine's byte order. */
static uint64_t take_u64(struct cursor *in)
{
    const uint8_t *bytes = cursor_take(in, sizeof(uint64_t));
    uint64_t value = 0;

    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

static uint32_t take_u32(struct cursor *in)
{
    const uint8_t *bytes = cursor_take(in, sizeof(uint32_t));
    uint32_t value = 0;

    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

static const char *take_text(struct cursor *in)
{
    in->failed |= in->left == 0 || !memchr(in->at, '\0', in->left);
    return (const char *)in->at;
}

/* The task, time and id: near the start of a sample, and at the end of any other record. */
static size_t stamp_size(const struct perf_layout *layout)
{
    return layout->with_ids ? 3 * WORD : 2 * WORD;
}

static void take_stamp(const struct perf_layout *layout, struct cursor *in,
                       struct perf_decoded *out)
{
    out->event.pid = take_u32(in);
    out->event.tid = take_u32(in);
    out->event.time_ns = clock_from_kernel_ns(take_u64(in));
    out->event_id = layout->with_ids ? take_u64(in) : 0;
}

size_t perf_layout_time_offset(const struct perf_layout *layout,
                               const struct perf_event_header *header)
{
    if (header->type == PERF_RECORD_SAMPLE)
        return sizeof *header + 2 * WORD;
    return header->size - stamp_size(layout) + WORD;
}

/* The chain opens with a context marker and the sampled address, which are no callers. */
static void take_kernel_chain(struct cursor *in, struct event_sample *sample)
{
    const uint64_t count = take_u64(in);
    struct cursor chain = cursor_slice(in, MIN_OF(count, in->left) * WORD);
    struct cursor ahead = chain;

    if (take_u64(&ahead) != (uint64_t)PERF_CONTEXT_KERNEL)
        return;
    chain = ahead;
    if (take_u64(&ahead) == sample->address)
        chain = ahead;
    sample->kernel_chain = chain.at;
    sample->kernel_depth = (uint32_t)(chain.left / WORD);
}

static void take_user_stack(struct cursor *in, struct perf_decoded *out)
{
    struct event_sample *sample = &out->event.sample;
    const uint64_t abi = take_u64(in);
    const size_t word_count = abi == PERF_SAMPLE_REGS_ABI_NONE
                                  ? 0
                                  : (size_t)__builtin_popcountll(unwind_perf_register_mask());
    const uint8_t *words = cursor_take(in, word_count * WORD);
    const uint64_t room = take_u64(in);

    sample->stack = cursor_take(in, room);
    const uint64_t filled = room > 0 ? take_u64(in) : 0;
    sample->stack_size = (uint32_t)MIN_OF(filled, room);
    if (!in->failed && unwind_registers_from_perf(abi, words, word_count, &out->registers))
        sample->registers = &out->registers;
}

static void take_sample(const struct perf_layout *layout, enum perf_stream stream, uint16_t misc,
                        struct cursor *in, struct perf_decoded *out)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const uint64_t address = take_u64(in);
    /* An address in a virtual machine would be given the name of the host's code at that place. */
    const bool is_ours = mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_KERNEL;

    out->event.kind = stream == STREAM_WAITS ? EVENT_WAIT_STACK : EVENT_SAMPLE;
    out->event.sample.address = is_ours ? address : 0;
    out->event.sample.kernel = mode != PERF_RECORD_MISC_USER;
    take_stamp(layout, in, out);
    if (!perf_layout_has_stacks(layout, stream))
        return;
    take_kernel_chain(in, &out->event.sample);
    if (unwind_perf_register_mask() != 0)
        take_user_stack(in, out);
}

static void take_map(uint16_t misc, struct cursor *in, struct event *event)
{
    event->kind = EVENT_MAP;
    event->pid = take_u32(in);
    event->tid = take_u32(in);
    event->map.start = take_u64(in);
    event->map.length = take_u64(in);
    event->map.offset = take_u64(in);

    struct cursor file = cursor_slice(in, 3 * WORD);
    if (misc & MISC_MMAP_BUILD_ID) {
        const uint8_t size = cursor_u8(&file);
        cursor_take(&file, 3);
        const uint8_t *bytes = cursor_take(&file, BUILD_ID_BYTES);
        if (bytes && size <= BUILD_ID_BYTES)
            event->map.build_id = identity_make(IDENTITY_BUILD_ID, bytes, size);
    } else {
        const uint32_t major = take_u32(&file);
        const uint32_t minor = take_u32(&file);
        event->map.device = makedev(major, minor);
        event->map.inode = take_u64(&file);
    }
    cursor_take(in, WORD); /* protection and flags */
    event->text = take_text(in);
}

static bool take_other(const struct perf_event_header *header, struct cursor *in,
                       struct event *event)
{
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        take_map(header->misc, in, event);
        return true;
    case PERF_RECORD_COMM:
        event->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_NAME;
        event->pid = take_u32(in);
        event->tid = take_u32(in);
        event->text = take_text(in);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = header->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
        event->pid = take_u32(in);
        event->parent.pid = take_u32(in);
        event->tid = take_u32(in);
        event->parent.tid = take_u32(in);
        return true;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        event->kind =
            header->misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_SWITCH_OUT : EVENT_SWITCH_IN;
        event->preempted = (header->misc & MISC_SWITCH_OUT_PREEMPT) != 0;
        return true;
    case PERF_RECORD_LOST:
        event->kind = EVENT_LOSS;
        take_u64(in); /* the event's id */
        event->loss.count = take_u64(in);
        return true;
    default:
        return false;
    }
}

bool perf_layout_decode(const struct perf_layout *layout, enum perf_stream stream,
                        const uint8_t *record, struct perf_decoded *out)
{
    struct perf_event_header header;

    memcpy(&header, record, sizeof header);
    memset(&out->event, 0, sizeof out->event);
    struct cursor in = cursor_over(record + sizeof header, header.size - sizeof header);
    if (header.type == PERF_RECORD_SAMPLE) {
        take_sample(layout, stream, header.misc, &in, out);
        return !in.failed;
    }

    struct cursor body = cursor_slice(&in, in.left - stamp_size(layout));
    take_stamp(layout, &in, out);
    return take_other(&header, &body, &out->event) && !body.failed;
}
