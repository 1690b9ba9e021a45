#include "format/symbian/import.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_TEXT_BYTES = 2 * UINT8_MAX + 1
};

void import_put(struct import *import, const struct record *record)
{
    if (!import->failed)
        import->failed = import->sink.put(import->sink.context, record, import->err) < 0;
}

void import_notice(struct import *import, const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    import_put(import, &(struct record){ .type = RECORD_NOTICE, .notice.text = text });
}

bool import_check(struct import *import, bool succeeded)
{
    if (!succeeded && !import->failed) {
        import->failed = true;
        error_no_memory(import->err);
    }
    return succeeded;
}

uint64_t import_time_ns(struct import *import, uint64_t time_ms)
{
    import->last_ms = MAX_OF(import->last_ms, time_ms);
    return time_ms * NS_PER_MS;
}

const char *import_text_part(struct import *import, const char *text, size_t length)
{
    char part[MAX_TEXT_BYTES];

    text_format(part, sizeof part, "%.*s", (int)length, text);
    const uint32_t number = string_pool_add(&import->texts, part);
    import_check(import, number != 0);
    return string_pool_text(&import->texts, number);
}

const char *import_text(struct import *import, struct cursor *cursor, size_t length)
{
    const uint8_t *bytes = cursor_take(cursor, length);
    char text[MAX_TEXT_BYTES] = "";
    size_t size = 0;

    for (size_t i = 0; bytes && i < MIN_OF(length, UINT8_MAX); i++) {
        if (bytes[i] >= 0x80)
            text[size++] = (char)(0xc0 | bytes[i] >> 6);
        text[size++] = (char)(bytes[i] >= 0x80 ? bytes[i] & 0xbf : bytes[i]);
    }
    return import_text_part(import, text, size);
}

const char *import_string(struct import *import, struct cursor *cursor)
{
    return import_text(import, cursor, cursor_u8(cursor));
}

const char *import_stream(struct import *import, unsigned id, struct cursor *records)
{
    const struct buffer *stream = &import->container.streams[id];

    *records = cursor_over(stream->bytes, stream->size);
    struct cursor after_tag = *records;
    const char *tag = import_string(import, &after_tag);
    if (!text_starts_with(tag, "Bappea_") && strcmp(tag, "profile") != 0)
        return "";
    *records = after_tag;
    return tag;
}

const struct record_process *import_add_process(struct import *import, uint32_t pid,
                                                const char *name)
{
    struct record_process *process = arena_alloc(&import->things, sizeof *process);
    struct record_process **slot = process ? ARRAY_PUSH(&import->processes) : NULL;

    if (!slot) {
        import_check(import, false);
        return NULL;
    }
    *slot = process;
    *process = (struct record_process){ (uint32_t)import->processes.count, pid, name };
    if (!hash_map_get(&import->process_by_name, (uintptr_t)name, 0))
        import_check(import,
                     hash_map_put(&import->process_by_name, (uintptr_t)name, 0, process->id));
    if (import->has_header)
        import_put(import, &(struct record){ .type = RECORD_PROCESS, .process = *process });
    else
        import_check(import, hash_map_put(&import->process_by_pid, pid, 0, process->id));
    return process;
}

const struct record_thread *import_add_thread(struct import *import,
                                              const struct record_process *process, uint32_t tid,
                                              const char *name)
{
    struct record_thread *thread = process ? arena_alloc(&import->things, sizeof *thread) : NULL;
    struct record_thread **slot = thread ? ARRAY_PUSH(&import->threads) : NULL;

    if (!slot) {
        import_check(import, false);
        return NULL;
    }
    *slot = thread;
    *thread = (struct record_thread){ (uint32_t)import->threads.count, process, tid, name };
    if (import->has_header)
        import_put(import, &(struct record){ .type = RECORD_THREAD, .thread = *thread });
    else
        import_check(import, hash_map_put(&import->thread_by_tid, tid, 0, thread->id));
    return thread;
}

const struct record_process *import_process(const struct import *import, uint32_t pid)
{
    const uint32_t id = hash_map_get(&import->process_by_pid, pid, 0);

    return id ? import->processes.items[id - 1] : NULL;
}

const struct record_thread *import_thread(const struct import *import, uint32_t tid)
{
    const uint32_t id = hash_map_get(&import->thread_by_tid, tid, 0);

    return id ? import->threads.items[id - 1] : NULL;
}

const struct record_process *import_owner(struct import *import, const char *full_name)
{
    const char *end = strstr(full_name, "::");

    if (!end)
        return NULL;
    const char *name = import_text_part(import, full_name, (size_t)(end - full_name));
    const uint32_t id = hash_map_get(&import->process_by_name, (uintptr_t)name, 0);
    return id ? import->processes.items[id - 1] : import_add_process(import, 0, name);
}
