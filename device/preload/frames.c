#include "device/preload/frames.h"

#include "device/preload/session.h"
#include "device/preload/store.h"
#include "device/preload/table.h"

struct code_mapping {
    struct code_mapping *next;
    uintptr_t start;
    uintptr_t end;
    uint32_t number;
};

static struct code_mapping *mappings;
static struct table frames;

void frames_restart(void)
{
    mappings = NULL;
    frames = (struct table){ 0 };
}

void frames_forget_code(uintptr_t start, uintptr_t end)
{
    for (struct code_mapping **link = &mappings; *link;) {
        if ((*link)->start < end && (*link)->end > start)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

uint32_t frames_mapping_of(uintptr_t address)
{
    struct preload_reply reply;

    for (const struct code_mapping *known = mappings; known; known = known->next) {
        if (address >= known->start && address < known->end)
            return known->number;
    }
    if (session_ask(REQUEST_MAPPING, address, &reply) != LINK_GRANTED)
        return 0;

    struct code_mapping *mapping = store_take(sizeof *mapping);
    if (mapping) {
        *mapping = (struct code_mapping){ mappings, (uintptr_t)reply.start, (uintptr_t)reply.end,
                                          reply.number };
        mappings = mapping;
    }
    return reply.number;
}

static uint16_t count_functions(const struct frame *caller, uintptr_t address)
{
    for (const struct frame *outer = caller; outer; outer = outer->caller) {
        if (outer->address == address)
            return caller->functions;
    }
    return caller ? (uint16_t)(caller->functions + 1) : 1;
}

const struct frame *frames_find(const struct frame *caller, uintptr_t address, bool returns,
                                enum shared_stack_end end)
{
    const struct shared_frame entry = {
        .kind = ENTRY_FRAME,
        .caller = caller ? caller->number : 0,
        /* A call can be the last instruction of its mapping. */
        .mapping = frames_mapping_of(address - returns),
        .end = caller ? caller->end : (uint16_t)end,
        .returns = returns,
        .address = address,
    };
    uint64_t hash = table_hash(TABLE_SEED, address);

    hash = table_hash(hash, (uint64_t)entry.caller << 32 | entry.mapping);
    hash = table_hash(hash, (uint64_t)entry.end << 1 | returns);

    struct frame *frame = table_get(&frames, hash);
    uint32_t number = 0;
    if (frame || !session_append(&entry, sizeof entry, &number))
        return frame;
    frame = store_take(sizeof *frame);
    if (!frame)
        return NULL;
    *frame = (struct frame){
        .caller = caller,
        .address = address,
        .number = number,
        .depth = caller ? (uint16_t)(caller->depth + 1) : 1,
        .functions = returns ? 0 : count_functions(caller, address),
        .end = (uint8_t)entry.end,
    };
    return table_put(&frames, hash, frame) ? frame : NULL;
}
