#include "device/sampler/preload/client_code.h"

#include <elf.h>
#include <stdlib.h>

#include "base/text.h"
#include "device/sampler/preload/functions.h"
#include "device/sampler/preload/place_rule.h"
#include "device/sampler/process_maps.h"
#include "device/unwind/unwind.h"

enum {
    MOST_MAPPINGS = 1 << 16
};

struct client_code {
    struct journal *journal;
    struct unwinder *unwinder;
    struct functions functions;
};

/* Mappings */

static uint32_t add_mapping(struct client *client, uint64_t address)
{
    struct tasks *tasks = client->host->tasks;
    struct process *process = object_map_get(&tasks->processes, client->process.record.pid);

    if (!process || process->record.id != client->process.record.id ||
        client->mappings.count == MOST_MAPPINGS)
        return 0;
    process_maps_read(tasks, process, false);

    const struct mapping *found = address_space_find(&process->space, address);
    struct client_mapping *copy = found ? arena_alloc(&client->arena, sizeof *copy) : NULL;
    struct client_mapping **slot = copy ? ARRAY_PUSH(&client->mappings) : NULL;
    if (!slot)
        return 0;
    *slot = copy;
    *copy = (struct client_mapping){ .record = found->record,
                                     .binary = found->binary,
                                     .from = found->from,
                                     .to = found->to,
                                     .is_present = true };
    copy->record.process = &client->process.record;
    binary_use(copy->binary);
    binaries_identify(tasks->binaries, copy->binary, &copy->record);
    return (uint32_t)client->mappings.count;
}

/* The number of the mapping that holds an address, or 0. */
static uint32_t mapping_number(struct client *client, uint64_t address)
{
    for (size_t i = client->mappings.count; i > 0; i--) {
        const struct client_mapping *mapping = client->mappings.items[i - 1];
        if (mapping->is_present && address >= mapping->from && address < mapping->to)
            return (uint32_t)i;
    }
    return add_mapping(client, address);
}

bool client_code_mapping(struct client *client, uint64_t address, struct preload_reply *reply)
{
    reply->number = mapping_number(client, address);
    if (reply->number == 0)
        return false;
    reply->start = client->mappings.items[reply->number - 1]->from;
    reply->end = client->mappings.items[reply->number - 1]->to;
    return true;
}

static void mark_present(void *context, const struct event *event)
{
    const struct client *client = context;

    for (size_t i = 0; i < client->mappings.count; i++) {
        struct client_mapping *mapping = client->mappings.items[i];
        const struct record_mapping *record = &mapping->record;
        if (mapping->is_forgotten || mapping->from - event->map.start >= event->map.length)
            continue;
        mapping->is_present =
            mapping->binary->record.kind == BINARY_ANONYMOUS
                ? binaries_is_generated(event)
                : event->map.start - event->map.offset == record->start - record->offset &&
                      text_starts_with(event->text, mapping->binary->path);
    }
}

static bool forget_one(struct client *client, struct preload_reply *reply)
{
    for (size_t i = 0; i < client->mappings.count; i++) {
        struct client_mapping *mapping = client->mappings.items[i];
        if (!mapping->is_present && !mapping->is_forgotten) {
            mapping->is_forgotten = true;
            reply->start = mapping->from;
            reply->end = mapping->to;
            return true;
        }
    }
    return false;
}

bool client_code_unmapped(struct client *client, uint32_t tid, struct preload_reply *reply)
{
    if (forget_one(client, reply))
        return true;
    for (size_t i = 0; i < client->mappings.count; i++)
        client->mappings.items[i]->is_present = false;
    if (!procfs_read_maps(client->process.record.pid, tid, mark_present, client))
        procfs_read_maps(client->process.record.pid, client->process.record.pid, mark_present,
                         client);
    return forget_one(client, reply);
}

/* Places */

static bool find_mapping(void *context, void *owner, uint64_t address, struct unwind_mapping *out)
{
    struct client *client = owner;
    const uint32_t number = mapping_number(client, address);

    (void)context;
    if (number == 0)
        return false;

    struct client_mapping *mapping = client->mappings.items[number - 1];
    const struct record_binary *binary = &mapping->binary->record;
    *out = (struct unwind_mapping){
        .start = mapping->from,
        .end = mapping->to,
        .offset = mapping->record.offset + (mapping->from - mapping->record.start),
        .binary = binary->kind == BINARY_ANONYMOUS ? 0 : binary->id,
        .identity = &binary->identity,
        .handle = mapping,
    };
    return true;
}

static int open_binary(void *context, void *owner, uint32_t id)
{
    const struct client *client = owner;

    (void)context;
    for (size_t i = client->mappings.count; i > 0; i--) {
        const struct client_mapping *mapping = client->mappings.items[i - 1];
        if (mapping->binary->record.id == id)
            return binaries_open_content(client->host->tasks->binaries, mapping->binary,
                                         &mapping->record);
    }
    return -1;
}

static void warn(void *context, const char *text)
{
    const struct client_code *code = context;

    journal_notice(code->journal, "%s", text);
}

struct client_code *client_code_open(struct tasks *tasks, const char *rule_dir, struct error *err)
{
    struct client_code *code = calloc(1, sizeof *code);
    const struct unwind_host host = { code, find_mapping, open_binary, warn };

    if (!code) {
        error_no_memory(err);
        return NULL;
    }
    code->journal = tasks->journal;
    code->functions.binaries = tasks->binaries;
    code->unwinder = unwind_open(&host, rule_dir, err);
    if (code->unwinder)
        return code;
    free(code);
    return NULL;
}

void client_code_close(struct client_code *code)
{
    if (!code)
        return;
    unwind_close(code->unwinder);
    functions_deinit(&code->functions);
    free(code);
}

static void name_function(struct client_code *code, const struct unwind_frame *frame,
                          struct preload_place *place)
{
    const struct client_mapping *mapping = frame->handle;
    const uint64_t bias = mapping->record.start - mapping->record.offset;
    const struct function_facts facts =
        functions_find(&code->functions, mapping->binary, &mapping->record,
                       frame->address - (frame->returns ? 1 : 0) - bias);

    place->function = facts.start + bias;
    place->flags |= facts.is_operator ? PLACE_IS_OPERATOR : 0U;
}

bool client_code_place(struct client_code *code, struct client *client,
                       const struct preload_request *request, struct preload_reply *reply)
{
    const enum rule_machine machine = rule_machine_of(
        client->elf_machine, client->word_size == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB);
    struct preload_place *place = &reply->place;
    struct unwind_place found;

    place->address = place->function = request->address;
    /* That an address is no frame's is an answer too, which spares the next question. */
    if (machine == RULE_MACHINE_NONE ||
        !unwind_describe(code->unwinder, client, machine, request->address,
                         request->kind == REQUEST_INTERRUPTED_PLACE, &found))
        return true;

    const struct client_mapping *mapping = found.frame.handle;
    place->address = place->function = found.frame.address;
    place->flags = PLACE_IS_CALLER | (found.frame.returns ? PLACE_RETURNS : 0U);
    if (found.rule.kind == RULE_NONE && mapping->binary->record.kind == BINARY_ANONYMOUS)
        place_rule_of_frame_pointer(machine, place);
    else
        place_rule_convert(&found.rule, machine, place);
    if (client->host->traces & SHARED_HEAP)
        name_function(code, &found.frame, place);
    return true;
}
