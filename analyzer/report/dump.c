#include "analyzer/report/dump.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/model/intake.h"
#include "base/text.h"
#include "format/schema.h"

void dumper_deinit(struct dumper *dumper)
{
    matcher_deinit(&dumper->matcher);
}

/* The thread that a record is about, or NULL. */
static const struct record_thread *thread_in(const struct record *record,
                                             const struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].kind == FIELD_THREAD)
            return schema_pointer(record, &schema->fields[i]);
    }
    return NULL;
}

static bool id_passes(struct dumper *dumper, enum key key, uint32_t id)
{
    return matcher_passes(&dumper->matcher, key, id);
}

static bool pointer_passes(struct dumper *dumper, enum field_kind kind, const void *pointer,
                           const struct record_thread *thread)
{
    struct profile *profile = dumper->profile;

    if (!pointer || !profile)
        return true;
    if (kind == FIELD_PROCESS)
        return id_passes(dumper, BY_PROCESS, intake_process(profile, pointer));
    if (kind == FIELD_THREAD)
        return id_passes(dumper, BY_THREAD, intake_thread(profile, pointer));
    if (kind == FIELD_STACK)
        return !thread ||
               id_passes(dumper, BY_FUNCTION, intake_function_at(profile, thread, pointer));

    const uint32_t image = intake_image(profile, pointer);
    return image == ID_NONE || id_passes(dumper, BY_BINARY, profile->images.items[image].binary);
}

static bool field_passes(struct dumper *dumper, const struct record *record,
                         const struct schema_field *field, const struct record_thread *thread)
{
    const struct filter *filter = dumper->filter;

    switch (field->kind) {
    case FIELD_TIME:
        return schema_number(record, field) >= filter->from_ns &&
               (filter->to_ns == 0 || schema_number(record, field) < filter->to_ns);
    case FIELD_CPU:
        return !filter->sets[BY_CPU] || schema_number(record, field) == CPU_UNKNOWN ||
               id_set_has(filter->sets[BY_CPU], (uint32_t)schema_number(record, field));
    case FIELD_PROCESS:
    case FIELD_THREAD:
    case FIELD_BINARY:
    case FIELD_STACK:
        return pointer_passes(dumper, field->kind, schema_pointer(record, field), thread);
    default:
        return true;
    }
}

static bool record_passes(struct dumper *dumper, const struct record *record,
                          const struct schema *schema, const struct record_thread *thread)
{
    const enum measure measure = dumper->filter->measure;

    if (dumper->of_one_measure && ((record->type == RECORD_SAMPLE && measure != MEASURE_CPU) ||
                                   (record->type == RECORD_OFF_CPU && measure != MEASURE_OFF_CPU)))
        return false;
    if (dumper->filter->hide_idle && thread && thread->process->pid == 0)
        return false;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!field_passes(dumper, record, &schema->fields[i], thread))
            return false;
    }
    return true;
}

/* Innermost first: ADDRESS, then in brackets the binary's id and the offset in it. */
static void print_stack(const struct dumper *dumper, const struct record_frame *frame,
                        const struct record_thread *thread)
{
    static const char *const ends[] = { "", ",whole", ",cut", ",shed" };

    for (; frame; frame = frame->caller) {
        fprintf(dumper->out, "%s0x%" PRIx64, frame->kernel ? "k" : "", frame->address);
        if (frame->mapping)
            fprintf(dumper->out, "[%" PRIu32 "+0x%" PRIx64 "]", frame->mapping->binary->id,
                    record_frame_offset(frame));
        if (dumper->profile && thread) {
            const uint32_t function = intake_function_at(dumper->profile, thread, frame);
            text_write_json(dumper->out, profile_function(dumper->profile, function)->name);
        }
        if (frame->caller)
            fputc(',', dumper->out);
        else
            fputs(frame->end < COUNT_OF(ends) ? ends[frame->end] : ",cut", dumper->out);
    }
}

static void print_named(FILE *out, uint32_t id, const char *name)
{
    fprintf(out, "%" PRIu32, id);
    text_write_json(out, name);
}

static void print_pointer(const struct dumper *dumper, enum field_kind kind, const void *pointer,
                          const struct record_thread *owner)
{
    const struct record_process *process = pointer;
    const struct record_thread *thread = pointer;
    const struct record_binary *binary = pointer;

    if (!pointer)
        fputc('-', dumper->out);
    else if (kind == FIELD_STRING)
        text_write_json(dumper->out, pointer);
    else if (kind == FIELD_IDENTITY)
        fputs(*identity_hex(pointer).text ? identity_hex(pointer).text : "-", dumper->out);
    else if (kind == FIELD_PROCESS)
        print_named(dumper->out, process->id, process->name);
    else if (kind == FIELD_THREAD)
        print_named(dumper->out, thread->id, thread->name);
    else if (kind == FIELD_BINARY)
        print_named(dumper->out, binary->id, binary->path);
    else
        print_stack(dumper, pointer, owner);
}

static void print_number(FILE *out, enum field_kind kind, uint64_t value)
{
    if ((kind == FIELD_CPU && value == CPU_UNKNOWN) ||
        (kind == FIELD_I64 && (int64_t)value == VALUE_UNKNOWN))
        fputc('-', out);
    else if (kind == FIELD_TIME || kind == FIELD_DURATION)
        fprintf(out, "%" PRIu64 ".%06" PRIu64 "s", value / NS_PER_S, value % NS_PER_S / NS_PER_US);
    else if (kind == FIELD_ADDRESS)
        fprintf(out, "0x%" PRIx64, value);
    else if (kind == FIELD_I64)
        fprintf(out, "%" PRId64, (int64_t)value);
    else
        fprintf(out, "%" PRIu64, value);
}

static int dump_record(void *context, const struct record *record, struct error *err)
{
    struct dumper *dumper = context;
    const struct schema *schema = schema_of(record->type);
    const struct record_thread *thread = schema ? thread_in(record, schema) : NULL;

    if (!schema || !record_passes(dumper, record, schema, thread))
        return 0;
    fputs(schema->name, dumper->out);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct schema_field *field = &schema->fields[i];
        fprintf(dumper->out, " %s=", field->name);
        if (field->kind >= FIELD_STRING)
            print_pointer(dumper, field->kind, schema_pointer(record, field), thread);
        else
            print_number(dumper->out, field->kind, schema_number(record, field));
    }
    fputc('\n', dumper->out);
    return dumper->profile && dumper->profile->failed ? error_no_memory(err) : 0;
}

struct record_sink dumper_sink(struct dumper *dumper)
{
    dumper->matcher = (struct matcher){ .profile = dumper->profile, .filter = dumper->filter };
    return (struct record_sink){ dump_record, dumper };
}
