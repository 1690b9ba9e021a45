#include "format/schema.h"

#include <string.h>

#include "base/array.h"

/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot stand in parentheses
#define FIELD(member, field, field_kind) \
    { #field, FIELD_##field_kind, offsetof(struct record, member.field), false }
#define OPTIONAL(member, field, field_kind) \
    { #field, FIELD_##field_kind, offsetof(struct record, member.field), true }
// NOLINTEND(bugprone-macro-parentheses)
#define SCHEMA(member) { #member, member##_fields, COUNT_OF(member##_fields) }
/* clang-format on */

/* One field a line keeps the stored order plain to see. */
/* clang-format off */

/* Samples are stored in columns; this row only describes them. */
static const struct schema_field sample_fields[] = {
    FIELD(sample, time_ns, TIME),
    FIELD(sample, cpu, CPU),
    FIELD(sample, thread, THREAD),
    FIELD(sample, stack, STACK),
};

static const struct schema_field header_fields[] = {
    FIELD(header, recording_id, ADDRESS),
    FIELD(header, samples_before, U64),
    FIELD(header, wall_start_us, U64),
    FIELD(header, boot_start_us, U64),
    FIELD(header, interval_ms, U32),
    FIELD(header, period_ns, U64),
    FIELD(header, cpus, U32),
    FIELD(header, scope, U32),
    FIELD(header, kernel_text, ADDRESS),
    FIELD(header, kernel_id, IDENTITY),
    FIELD(header, arch, STRING),
    FIELD(header, sampler, STRING),
    FIELD(header, traces, STRING),
    FIELD(header, device, STRING),
    FIELD(header, kernel_release, STRING),
};

static const struct schema_field start_fields[] = {
    FIELD(start, time_ns, TIME),
    FIELD(start, recorder, STRING),
    FIELD(start, target, STRING),
    FIELD(start, settings, STRING),
};

static const struct schema_field end_fields[] = {
    FIELD(end, time_ns, TIME),
    FIELD(end, samples, U64),
    FIELD(end, target_cpu_ns, DURATION),
    FIELD(end, recorder_cpu_ns, DURATION),
    FIELD(end, reason, STRING),
};

static const struct schema_field process_fields[] = {
    FIELD(process, id, U32),
    FIELD(process, pid, U32),
    FIELD(process, name, STRING),
};

static const struct schema_field thread_fields[] = {
    FIELD(thread, id, U32),
    FIELD(thread, process, PROCESS),
    FIELD(thread, tid, U32),
    FIELD(thread, name, STRING),
};

static const struct schema_field binary_fields[] = {
    FIELD(binary, id, U32),
    FIELD(binary, kind, U32),
    FIELD(binary, path, STRING),
    FIELD(binary, identity, IDENTITY),
};

static const struct schema_field mapping_fields[] = {
    FIELD(mapping, id, U32),
    OPTIONAL(mapping, process, PROCESS),
    FIELD(mapping, binary, BINARY),
    FIELD(mapping, start, ADDRESS),
    FIELD(mapping, length, ADDRESS),
    FIELD(mapping, offset, ADDRESS),
    FIELD(mapping, time_ns, TIME),
    FIELD(mapping, duration_ns, DURATION),
};

static const struct schema_field span_fields[] = {
    FIELD(span, time_ns, TIME),
    FIELD(span, duration_ns, DURATION),
    FIELD(span, cpu, CPU),
};

static const struct schema_field loss_fields[] = {
    FIELD(loss, time_ns, TIME),
    FIELD(loss, duration_ns, DURATION),
    FIELD(loss, cpu, CPU),
    FIELD(loss, kind, U32),
    FIELD(loss, count, U64),
};

static const struct schema_field notice_fields[] = {
    FIELD(notice, time_ns, TIME),
    FIELD(notice, text, STRING),
};

static const struct schema_field symbol_fields[] = {
    FIELD(symbol, binary, BINARY),
    FIELD(symbol, offset, ADDRESS),
    FIELD(symbol, size, U64),
    FIELD(symbol, name, STRING),
};

static const struct schema_field line_fields[] = {
    FIELD(line, binary, BINARY),
    FIELD(line, offset, ADDRESS),
    FIELD(line, depth, U32),
    FIELD(line, line, U32),
    FIELD(line, file, STRING),
    FIELD(line, function, STRING),
};

static const struct schema_field exit_fields[] = {
    FIELD(exit, time_ns, TIME),
    FIELD(exit, process, PROCESS),
};

static const struct schema_field off_cpu_fields[] = {
    FIELD(off_cpu, time_ns, TIME),
    FIELD(off_cpu, duration_ns, DURATION),
    FIELD(off_cpu, cpu, CPU),
    FIELD(off_cpu, thread, THREAD),
    FIELD(off_cpu, stack, STACK),
    FIELD(off_cpu, preempted, U32),
};

static const struct schema_field priority_fields[] = {
    FIELD(priority, time_ns, TIME),
    FIELD(priority, phase, U32),
    FIELD(priority, thread, THREAD),
    FIELD(priority, policy, U32),
    FIELD(priority, priority, I64),
    FIELD(priority, nice, I64),
};

static const struct schema_field memory_fields[] = {
    FIELD(memory, time_ns, TIME),
    FIELD(memory, phase, U32),
    FIELD(memory, process, PROCESS),
    FIELD(memory, rss_bytes, U64),
    FIELD(memory, heap_bytes, U64),
    FIELD(memory, stack_bytes, U64),
};

static const struct schema_field region_fields[] = {
    FIELD(region, time_ns, TIME),
    FIELD(region, phase, U32),
    OPTIONAL(region, process, PROCESS),
    FIELD(region, kind, STRING),
    FIELD(region, name, STRING),
    FIELD(region, object, ADDRESS),
    FIELD(region, size_bytes, U64),
    FIELD(region, resident_bytes, I64),
    FIELD(region, count, U32),
};

static const struct schema_field system_memory_fields[] = {
    FIELD(system_memory, time_ns, TIME),
    FIELD(system_memory, phase, U32),
    FIELD(system_memory, used_bytes, U64),
    FIELD(system_memory, free_bytes, U64),
};

static const struct schema_field power_fields[] = {
    FIELD(power, time_ns, TIME),
    FIELD(power, phase, U32),
    FIELD(power, supply, STRING),
    FIELD(power, voltage_uv, I64),
    FIELD(power, current_ua, I64),
    FIELD(power, power_uw, I64),
    FIELD(power, charge_uah, I64),
    FIELD(power, full_charge_uah, I64),
    FIELD(power, status, STRING),
};

static const struct schema_field button_fields[] = {
    FIELD(button, time_ns, TIME),
    FIELD(button, action, U32),
    FIELD(button, code, U32),
    FIELD(button, key, STRING),
    FIELD(button, device, STRING),
    FIELD(button, x, I64),
    FIELD(button, y, I64),
};

static const struct schema_field counter_fields[] = {
    FIELD(counter, time_ns, TIME),
    FIELD(counter, phase, U32),
    FIELD(counter, name, STRING),
    FIELD(counter, unit, STRING),
    FIELD(counter, value, I64),
    FIELD(counter, decimals, U32),
};

static const struct schema_field mark_fields[] = {
    FIELD(mark, time_ns, TIME),
    FIELD(mark, source, STRING),
    FIELD(mark, pid, U32),
    FIELD(mark, text, STRING),
};

static const struct schema_field heap_site_fields[] = {
    FIELD(heap_site, time_ns, TIME),
    FIELD(heap_site, phase, U32),
    FIELD(heap_site, id, U32),
    FIELD(heap_site, thread, THREAD),
    FIELD(heap_site, stack, STACK),
    FIELD(heap_site, owner, U32),
    FIELD(heap_site, least_size, U64),
    FIELD(heap_site, most_size, U64),
    FIELD(heap_site, allocations, U64),
    FIELD(heap_site, allocated_bytes, U64),
    FIELD(heap_site, frees, U64),
    FIELD(heap_site, freed_bytes, U64),
    FIELD(heap_site, short_lived, U64),
    FIELD(heap_site, at_peak_bytes, U64),
};

static const struct schema_field heap_owner_fields[] = {
    FIELD(heap_owner, time_ns, TIME),
    FIELD(heap_owner, phase, U32),
    FIELD(heap_owner, id, U32),
    FIELD(heap_owner, process, PROCESS),
    FIELD(heap_owner, live_bytes, U64),
    FIELD(heap_owner, peak_bytes, U64),
};

static const struct schema_field heap_fields[] = {
    FIELD(heap, time_ns, TIME),
    FIELD(heap, phase, U32),
    FIELD(heap, process, PROCESS),
    FIELD(heap, live_blocks, U64),
    FIELD(heap, live_bytes, U64),
    FIELD(heap, peak_bytes, U64),
    FIELD(heap, missed, U64),
};

static const struct schema_field heap_leak_fields[] = {
    FIELD(heap_leak, time_ns, TIME),
    FIELD(heap_leak, site, U32),
    FIELD(heap_leak, thread, THREAD),
    FIELD(heap_leak, stack, STACK),
    FIELD(heap_leak, blocks, U64),
    FIELD(heap_leak, bytes, U64),
    FIELD(heap_leak, indirect_blocks, U64),
    FIELD(heap_leak, indirect_bytes, U64),
};

static const struct schema_field heap_scan_fields[] = {
    FIELD(heap_scan, time_ns, TIME),
    FIELD(heap_scan, process, PROCESS),
    FIELD(heap_scan, moment, U32),
    FIELD(heap_scan, leaked_blocks, U64),
    FIELD(heap_scan, leaked_bytes, U64),
    FIELD(heap_scan, reachable_blocks, U64),
    FIELD(heap_scan, reachable_bytes, U64),
    FIELD(heap_scan, reason, STRING),
};

static const struct schema_field bad_free_fields[] = {
    FIELD(bad_free, time_ns, TIME),
    FIELD(bad_free, thread, THREAD),
    FIELD(bad_free, stack, STACK),
    FIELD(bad_free, kind, U32),
    FIELD(bad_free, address, ADDRESS),
    FIELD(bad_free, site, U32),
};

static const struct schema_field call_fields[] = {
    FIELD(call, time_ns, TIME),
    FIELD(call, phase, U32),
    FIELD(call, id, U32),
    FIELD(call, thread, THREAD),
    FIELD(call, stack, STACK),
    FIELD(call, site, STACK),
    FIELD(call, count, U64),
    FIELD(call, shallow_ns, U64),
    FIELD(call, shallow_bytes, I64),
};

static const struct schema_field count_fields[] = {
    FIELD(count, time_ns, TIME),
    FIELD(count, duration_ns, DURATION),
    FIELD(count, thread, THREAD),
    FIELD(count, name, STRING),
    FIELD(count, count, U64),
};

static const struct schema schemas[SCHEMA_TYPE_LIMIT] = {
    [RECORD_SAMPLE] = SCHEMA(sample),
    [RECORD_HEADER] = SCHEMA(header),
    [RECORD_START] = SCHEMA(start),
    [RECORD_END] = SCHEMA(end),
    [RECORD_PROCESS] = SCHEMA(process),
    [RECORD_THREAD] = SCHEMA(thread),
    [RECORD_BINARY] = SCHEMA(binary),
    [RECORD_MAPPING] = SCHEMA(mapping),
    [RECORD_SPAN] = SCHEMA(span),
    [RECORD_LOSS] = SCHEMA(loss),
    [RECORD_NOTICE] = SCHEMA(notice),
    [RECORD_SYMBOL] = SCHEMA(symbol),
    [RECORD_LINE] = SCHEMA(line),
    [RECORD_EXIT] = SCHEMA(exit),
    [RECORD_OFF_CPU] = SCHEMA(off_cpu),
    [RECORD_PRIORITY] = SCHEMA(priority),
    [RECORD_MEMORY] = SCHEMA(memory),
    [RECORD_REGION] = SCHEMA(region),
    [RECORD_SYSTEM_MEMORY] = SCHEMA(system_memory),
    [RECORD_POWER] = SCHEMA(power),
    [RECORD_BUTTON] = SCHEMA(button),
    [RECORD_COUNTER] = SCHEMA(counter),
    [RECORD_MARK] = SCHEMA(mark),
    [RECORD_HEAP_SITE] = SCHEMA(heap_site),
    [RECORD_HEAP_OWNER] = SCHEMA(heap_owner),
    [RECORD_HEAP] = SCHEMA(heap),
    [RECORD_HEAP_LEAK] = SCHEMA(heap_leak),
    [RECORD_HEAP_SCAN] = SCHEMA(heap_scan),
    [RECORD_BAD_FREE] = SCHEMA(bad_free),
    [RECORD_CALL] = SCHEMA(call),
    [RECORD_COUNT] = SCHEMA(count),
};

/* clang-format on */

const struct schema *schema_of(uint64_t type)
{
    return type < COUNT_OF(schemas) && schemas[type].name ? &schemas[type] : NULL;
}

static bool is_narrow(const struct schema_field *field)
{
    return field->kind == FIELD_U32 || field->kind == FIELD_CPU;
}

uint64_t schema_number(const struct record *record, const struct schema_field *field)
{
    const uint8_t *member = (const uint8_t *)record + field->offset;
    uint32_t narrow = 0;
    uint64_t wide = 0;

    if (is_narrow(field)) {
        memcpy(&narrow, member, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, member, sizeof wide);
    return wide;
}

const void *schema_pointer(const struct record *record, const struct schema_field *field)
{
    const uint8_t *member = (const uint8_t *)record + field->offset;
    const void *pointer = NULL;

    if (field->kind == FIELD_IDENTITY)
        return member;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

void schema_set_number(struct record *record, const struct schema_field *field, uint64_t value)
{
    uint8_t *member = (uint8_t *)record + field->offset;
    const uint32_t narrow = (uint32_t)value;

    if (is_narrow(field))
        memcpy(member, &narrow, sizeof narrow);
    else
        memcpy(member, &value, sizeof value);
}

void schema_set_pointer(struct record *record, const struct schema_field *field, const void *value)
{
    uint8_t *member = (uint8_t *)record + field->offset;

    if (field->kind == FIELD_IDENTITY)
        memcpy(member, value, sizeof(struct identity));
    else
        memcpy(member, &value, sizeof value);
}

bool schema_keep(struct record *kept, const struct record *record, struct arena *strings)
{
    const struct schema *schema = schema_of(record->type);

    *kept = *record;
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct schema_field *field = &schema->fields[i];
        const char *text = field->kind == FIELD_STRING ? schema_pointer(record, field) : NULL;
        if (!text)
            continue;
        const char *copy = arena_text(strings, text, strlen(text));
        if (!copy)
            return false;
        schema_set_pointer(kept, field, copy);
    }
    return true;
}
