/* piview pack: a copy of a recording that carries its own names and lines. */
#include <string.h>
#include <sys/stat.h>

#include "analyzer/command.h"
#include "analyzer/model/input.h"
#include "analyzer/model/matcher.h"
#include "analyzer/model/output_file.h"
#include "analyzer/model/store.h"
#include "analyzer/pack_names.h"
#include "base/message.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/writer.h"
#include "symbols/text/listing.h"

static const struct command_option options[] = {
    { "output", 'o', "OUT.dat", "the file to write" },
};

struct packer {
    const struct filter *filter;
    bool only_measure; /* --measure was given */
    struct pack_names *names;
    struct reader_totals damage; /* that the first reading found */
    struct writer *writer;
    FILE *out;
    struct buffer bytes;
    ARRAY(struct record_frame) frames;
    bool has_idle_task;
    bool has_names;
    uint64_t samples;
};

static int write_frame(void *context, const struct frame *frame, struct error *err)
{
    struct packer *packer = context;

    frame_put(&packer->bytes, frame);
    if (packer->bytes.failed)
        return error_no_memory(err);
    fwrite(packer->bytes.bytes, 1, packer->bytes.size, packer->out);
    packer->bytes.size = 0;
    return 0;
}

static int write_record(void *writer, const struct record *record, struct error *err)
{
    return writer_put(writer, record, err);
}

static bool fits(const char *glob, const char *name)
{
    return !glob || matcher_name_fits(name, glob);
}

static bool fits_task(const char *glob, const char *name, uint32_t id)
{
    uint64_t number;

    return fits(glob, name) || (quantity_parse_count(glob, &number) && number == id);
}

/* With such a filter the rest of the time is no longer idle time. */
static bool drops_tasks(const struct filter *filter)
{
    bool drops = filter->hide_idle;

    for (size_t key = 0; key < BY_COUNT; key++)
        drops |= filter->globs[key] != NULL;
    return drops;
}

static bool passes_cpu(const struct filter *filter, uint32_t cpu)
{
    return !filter->sets[BY_CPU] || id_set_has(filter->sets[BY_CPU], cpu);
}

static bool passes(const struct packer *packer, enum measure measure,
                   const struct record_sample *sample)
{
    const struct filter *filter = packer->filter;
    const struct record_thread *thread = sample->thread;
    const struct pack_place place = pack_names_place(packer->names, sample->stack, thread);
    const char *binary_glob = filter->globs[BY_BINARY];

    if ((packer->only_measure && measure != filter->measure) || sample->time_ns < filter->from_ns ||
        (filter->to_ns != 0 && sample->time_ns >= filter->to_ns) ||
        (packer->has_idle_task && thread->process->pid == 0 && drops_tasks(filter)))
        return false;
    return passes_cpu(filter, sample->cpu) &&
           fits_task(filter->globs[BY_PROCESS], thread->process->name, thread->process->pid) &&
           fits_task(filter->globs[BY_THREAD], thread->name, thread->tid) &&
           fits(filter->globs[BY_FUNCTION], place.function) &&
           (fits(binary_glob, listing_file_name(place.binary_path)) ||
            (strchr(binary_glob, '/') && fits(binary_glob, place.binary_path)));
}

/* Copies a stack, with each frame tied to its mapping in the copy. NULL when memory runs out. */
static const struct record_frame *restate_stack(struct packer *packer,
                                                const struct record_frame *frame,
                                                const struct record_thread *thread)
{
    for (packer->frames.count = 0; frame; frame = frame->caller) {
        struct record_frame *copy = ARRAY_PUSH(&packer->frames);
        if (!copy)
            return NULL;
        *copy = *frame;
        copy->id = 0;
        copy->mapping = pack_names_place(packer->names, frame, thread).mapping;
    }
    for (size_t i = 1; i < packer->frames.count; i++)
        packer->frames.items[i - 1].caller = &packer->frames.items[i];
    return packer->frames.items;
}

static uint64_t clip(const struct filter *filter, uint64_t time_ns)
{
    return MAX_OF(filter->from_ns, filter->to_ns ? MIN_OF(time_ns, filter->to_ns) : time_ns);
}

static bool clip_span(const struct packer *packer, struct record_span *span)
{
    const uint64_t end_ns = clip(packer->filter, span->time_ns + span->duration_ns);

    if (span->cpu != CPU_UNKNOWN && !passes_cpu(packer->filter, span->cpu))
        return false;
    span->time_ns = clip(packer->filter, span->time_ns);
    span->duration_ns = end_ns - span->time_ns;
    span->cpu = drops_tasks(packer->filter) ? CPU_UNKNOWN : span->cpu;
    return span->duration_ns > 0;
}

/* Makes a record fit the copy. False when the copy goes without it. */
static bool adapt(struct packer *packer, struct record *record)
{
    const struct record_off_cpu *wait = &record->off_cpu;

    switch (record->type) {
    case RECORD_HEADER:
        packer->has_idle_task =
            record->header.scope == SCOPE_SYSTEM && strcmp(record->header.sampler, "symbian") != 0;
        if (record->header.scope == SCOPE_SYSTEM && drops_tasks(packer->filter))
            record->header.scope = SCOPE_PROCESSES;
        return true;
    case RECORD_START:
        record->start.time_ns = clip(packer->filter, record->start.time_ns);
        return true;
    case RECORD_END:
        record->end.time_ns = clip(packer->filter, record->end.time_ns);
        if (record->end.samples != packer->samples)
            record->end.target_cpu_ns = 0; /* it no longer compares with the samples */
        record->end.samples = packer->samples;
        return true;
    case RECORD_SPAN:
        return clip_span(packer, &record->span);
    case RECORD_SAMPLE:
        return passes(packer, MEASURE_CPU, &record->sample);
    case RECORD_OFF_CPU:
        return passes(
            packer, MEASURE_OFF_CPU,
            &(struct record_sample){ wait->time_ns, wait->cpu, wait->thread, wait->stack });
    case RECORD_SYMBOL: /* what had no name may have got one */
        return record->symbol.name[0] != '\0' &&
               !text_starts_with(record->symbol.name, RESOLVER_UNNAMED_PREFIX);
    case RECORD_LINE:
        return false;
    default:
        return true;
    }
}

static int put_names(struct packer *packer, struct error *err)
{
    const struct record loss = {
        .type = RECORD_LOSS,
        .loss = { .cpu = CPU_UNKNOWN, .kind = LOSS_DAMAGED, .count = packer->damage.damaged_bytes },
    };

    packer->has_names = true;
    if (loss.loss.count > 0 && writer_put(packer->writer, &loss, err) < 0)
        return -1;
    return pack_names_put(packer->names, (struct record_sink){ write_record, packer->writer }, err);
}

static int copy_record(void *context, const struct record *original, struct error *err)
{
    struct packer *packer = context;
    struct record record = *original;
    const bool is_opening = record.type == RECORD_HEADER || record.type == RECORD_START;

    if (!is_opening && !packer->has_names && put_names(packer, err) < 0)
        return -1;
    if (!adapt(packer, &record))
        return 0;
    if (record.type == RECORD_SAMPLE || record.type == RECORD_OFF_CPU) {
        const bool is_sample = record.type == RECORD_SAMPLE;
        const struct record_frame **stack =
            is_sample ? &record.sample.stack : &record.off_cpu.stack;
        *stack =
            restate_stack(packer, *stack, is_sample ? record.sample.thread : record.off_cpu.thread);
        if (!*stack)
            return error_no_memory(err);
        packer->samples += is_sample;
    }
    return writer_put(packer->writer, &record, err);
}

static int write_copy(struct packer *packer, const char *input, const char *output,
                      struct error *err)
{
    struct input_result result;
    struct output_file file;
    struct error ignored;

    packer->writer = writer_open((struct frame_sink){ write_frame, packer });
    if (!packer->writer)
        return error_no_memory(err);
    if (output_file_open(&file, output, err) < 0)
        return -1;
    if (file.draft[0] != '\0')
        (void)fchmod(fileno(file.stream), 0600); /* private, like the recording */
    packer->out = file.stream;
    frame_put_preamble(&packer->bytes);
    if (input_read(input, (struct record_sink){ copy_record, packer }, NULL, &result, err) == 0 &&
        writer_end_segment(packer->writer, err) == 0)
        return output_file_finish(&file, true, err);
    output_file_finish(&file, false, &ignored);
    return -1;
}

static int pack(struct packer *packer, const char *input, const char *output, struct error *err)
{
    struct input_result result;
    struct stat status;

    if (strcmp(input, "-") == 0 || (stat(input, &status) == 0 && S_ISFIFO(status.st_mode)))
        return error_set(err, "%s: a pipe cannot be read twice; save it as a file first", input);
    if (!packer->names)
        return error_no_memory(err);
    if (input_read(input, pack_names_sink(packer->names), NULL, &result, err) < 0 ||
        pack_names_resolve(packer->names, err) < 0)
        return -1;
    packer->damage = result.totals;
    return write_copy(packer, input, output, err);
}

static void tell_result(const struct packer *packer, const struct resolver *resolver,
                        const char *output)
{
    const struct pack_totals totals = pack_names_totals(packer->names);

    for (size_t i = 0; resolver_warning(resolver, i); i++)
        message_warn("%s", resolver_warning(resolver, i));
    if (packer->damage.damaged_bytes > 0 || !packer->damage.has_end)
        message_warn("the recording is damaged or cut, and the copy says so too");
    message_print("%s: %s samples; of %s addresses, %s have a name and %s a line", output,
                  quantity_count(packer->samples).text, quantity_count(totals.addresses).text,
                  quantity_count(totals.named).text, quantity_count(totals.with_line).text);
}

static int run(const struct invocation *invocation)
{
    const char *output = invocation_value(invocation, "output");
    struct error err;

    if (!output || strcmp(output, "-") == 0)
        return command_misused("-o must name the file to write, as in -o packed.dat");
    if (invocation->filter.transform_count > 0)
        return command_misused("pack keeps stacks as they are; give the options that rewrite them "
                               "when you open the copy");
    struct profile *profile = invocation_profile(invocation);
    if (!profile)
        return STATUS_FAILED;

    struct packer packer = { .filter = &invocation->filter,
                             .only_measure = invocation_value(invocation, "measure") != NULL,
                             .names = pack_names_open(profile->resolver) };
    const int result = pack(&packer, invocation->operands.items[0], output, &err);
    if (result == 0)
        tell_result(&packer, profile->resolver, output);
    writer_close(packer.writer);
    pack_names_close(packer.names);
    buffer_deinit(&packer.bytes);
    ARRAY_DEINIT(&packer.frames);
    profile_close(profile);
    return result == 0 ? STATUS_DONE : message_fail(STATUS_FAILED, &err);
}

const struct command command_pack = {
    .name = "pack",
    .operands = "FILE -o OUT.dat",
    .summary = "write a recording that holds its own names and lines",
    .description = "Copies a recording, and adds the name and source line of each address in it,\n"
                   "so that it opens anywhere with no binaries. The filters choose which samples\n"
                   "are copied; the other traces and the list of processes are copied whole.",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .run = run,
};
