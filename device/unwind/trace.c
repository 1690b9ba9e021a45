#include "device/unwind/trace.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "device/unwind/exidx.h"
#include "device/unwind/trace_state.h"

enum {
    MAX_STEPS = 4096,
    VISITED_SLOTS = 2 * MAX_STEPS,
    MAX_PATHS = 160,
    MAX_TABLE_CASES = 32,
    PROLOGUE_REACH_BYTES = 16384,
    LONGEST_PROLOGUE_BYTES = 96,
    MAX_PROLOGUES = 3, /* tried for one site, since constants can look like one */
    PROGRAM_ENTRY_BYTES = 160,
};

struct path {
    struct trace_state state;
    uint64_t address;
    uint16_t calls;
    uint8_t if_then; /* what is left of a Thumb IT block */
    uint8_t assumed; /* the condition that this run of conditional instructions takes to hold */
};

struct search {
    const struct code_site *site;
    bool seeks_site; /* as opposed to a return */
    unsigned steps;
    struct path current;
    struct rule *rule;
    size_t waiting_count;
    uint32_t visited[VISITED_SLOTS];
    struct path waiting[MAX_PATHS];
};

enum outcome {
    PATH_GOES_ON,
    PATH_ENDS,
    PATH_ARRIVES,
};

/* Returns false the second time. */
static bool visit(struct search *search, uint64_t address)
{
    const uint32_t mark = (uint32_t)address | 1;
    size_t slot = (mark * UINT32_C(0x9e3779b1) >> 16) % VISITED_SLOTS;

    for (; search->visited[slot]; slot = (slot + 1) % VISITED_SLOTS) {
        if (search->visited[slot] == mark)
            return false;
    }
    search->visited[slot] = mark;
    return true;
}

/* Sets a copy of the current path aside, to go on at `address`. */
static struct path *fork_path(struct search *search, uint64_t address)
{
    if (search->waiting_count == MAX_PATHS)
        return NULL;
    struct path *path = &search->waiting[search->waiting_count++];
    *path = search->current;
    path->address = address;
    return path;
}

/* Any call may be one that never returns, so the paths that pass the fewest come first. */
static bool resume_path(struct search *search)
{
    size_t best = 0;

    if (search->waiting_count == 0)
        return false;
    for (size_t i = 1; i < search->waiting_count; i++) {
        if (search->waiting[i].calls <= search->waiting[best].calls)
            best = i;
    }
    search->current = search->waiting[best];
    search->waiting[best] = search->waiting[--search->waiting_count];
    return true;
}

static void fork_table(struct search *search, const struct instruction *jump)
{
    const struct rule_span *code = search->site->code;
    const unsigned size = code_thumb_table_size(code, jump);
    const uint64_t table = jump->address + jump->size;
    uint32_t halves;

    for (uint64_t i = 0; i < size && i < MAX_TABLE_CASES; i++) {
        if (rule_span_number_at(code, table + i * jump->table_width, jump->table_width, &halves))
            fork_path(search, table + 2 * (uint64_t)halves);
    }
}

static bool constants_follow(const struct code_site *site, uint64_t address)
{
    return site->set != SET_ARM64 && code_is_arm_literal(site->code, site->set, address);
}

static enum outcome pass_call(struct search *search, const struct instruction *call)
{
    const struct code_site *site = search->site;
    struct path *path = &search->current;
    struct rule known;

    trace_state_pass_call(&path->state);
    if (search->seeks_site && site->returns && path->address == site->address)
        return PATH_ARRIVES;
    if (!search->seeks_site && exidx_rule_at(site->image, call->address, &known))
        return trace_state_rule_through(&path->state, &known, search->rule) ? PATH_ARRIVES
                                                                            : PATH_ENDS;
    path->calls++;
    if (!constants_follow(site, path->address))
        fork_path(search, path->address);
    return PATH_ENDS;
}

static enum outcome follow_flow(struct search *search, const struct instruction *instruction)
{
    struct path *path = &search->current;

    switch (instruction->flow) {
    case FLOW_NEXT:
        return PATH_GOES_ON;
    case FLOW_BRANCH:
        path->address = instruction->target;
        path->if_then = 0;
        return PATH_GOES_ON;
    case FLOW_BRANCH_OR_NOT:
        fork_path(search, instruction->target);
        return PATH_GOES_ON;
    case FLOW_TABLE:
        fork_table(search, instruction);
        return PATH_ENDS;
    case FLOW_CALL:
    case FLOW_CALL_REGISTER:
        return pass_call(search, instruction);
    case FLOW_JUMP:
    case FLOW_STUB:
        if (!search->seeks_site &&
            trace_state_rule_of_jump(&path->state, instruction, search->rule))
            return PATH_ARRIVES;
        return PATH_ENDS;
    default:
        return PATH_ENDS;
    }
}

static uint8_t take_condition(struct path *path, const struct instruction *instruction)
{
    const uint8_t block = path->if_then;

    if (!block) {
        path->if_then = instruction->if_then;
        return instruction->condition;
    }
    path->if_then = (uint8_t)(block & 7 ? (block & 0xe0) | (block << 1 & 0x1f) : 0);
    return block >> 4;
}

/* Whether a conditional instruction runs on this path. Where that matters to the stack or the
 * flow, the other answer gets a path of its own. */
static bool decide(struct search *search, struct instruction *instruction, uint8_t condition)
{
    struct path *path = &search->current;
    const struct instruction_move *move = &instruction->move;
    const bool moves_sp = move->present && move->to == path->state.abi->sp;

    if (path->assumed >> 1 == condition >> 1 && instruction->flow != FLOW_BRANCH)
        return path->assumed == condition;
    if (instruction->flow == FLOW_BRANCH) {
        instruction->flow = FLOW_BRANCH_OR_NOT;
        if (path->assumed == condition)
            instruction->flow = FLOW_BRANCH;
        return path->assumed != (condition ^ 1);
    }
    if (instruction->flow != FLOW_NEXT || moves_sp) {
        struct path *other = fork_path(search, path->address);
        if (other)
            other->assumed = condition ^ 1;
        path->assumed = condition;
    }
    return true;
}

static enum outcome take_step(struct search *search)
{
    const struct code_site *site = search->site;
    struct path *path = &search->current;
    struct instruction instruction;

    if (search->seeks_site && !site->returns && path->address == site->address)
        return PATH_ARRIVES;
    if (!instruction_decode(site->code, site->set, path->address, &instruction))
        return PATH_ENDS;
    path->address += instruction.size;

    const uint8_t condition = take_condition(path, &instruction);
    if (condition >= CONDITION_ALWAYS) {
        if (!instruction.if_then)
            path->assumed = CONDITION_ALWAYS;
        if (!visit(search, instruction.address))
            return PATH_ENDS;
    } else if (!decide(search, &instruction, condition)) {
        return PATH_GOES_ON;
    }
    if (!trace_state_execute(&path->state, &instruction))
        return PATH_ENDS;
    return follow_flow(search, &instruction);
}

static bool run_search(struct search *search)
{
    for (; search->steps < MAX_STEPS; search->steps++) {
        const enum outcome outcome = take_step(search);
        if (outcome == PATH_ARRIVES)
            return true;
        if (outcome == PATH_ENDS && !resume_path(search))
            return false;
    }
    return false;
}

/* NULL when memory runs out; the caller frees it. */
static struct search *start_search(const struct code_site *site, uint64_t address)
{
    struct search *search = malloc(sizeof(*search));

    if (!search)
        return NULL;
    memset(search, 0, offsetof(struct search, waiting));
    search->site = site;
    search->current.address = address;
    search->current.assumed = CONDITION_ALWAYS;
    trace_state_init(&search->current.state, rule_abi_of(site->image->machine));
    return search;
}

bool trace_to_return(const struct code_site *site, struct rule *out)
{
    if (site->returns && constants_follow(site, site->address))
        return false;
    struct search *search = start_search(site, site->address);
    if (!search)
        return false;
    search->rule = out;
    if (site->returns)
        trace_state_pass_call(&search->current.state);

    const bool found = run_search(search);
    free(search);
    return found;
}

/* Gives the state at the site. */
static bool reach_site(const struct code_site *site, uint64_t entry, struct trace_state *out)
{
    struct search *search = start_search(site, entry);

    if (!search)
        return false;
    search->seeks_site = true;

    const bool found = run_search(search);
    *out = search->current.state;
    free(search);
    return found;
}

bool trace_from_entry(const struct code_site *site, uint64_t entry, struct rule *out)
{
    struct trace_state state;

    return reach_site(site, entry, &state) && trace_state_rule_since_entry(&state, out);
}

static bool lowers_sp(const struct instruction *instruction, const struct rule_abi *abi)
{
    const struct instruction_move *move = &instruction->move;

    return move->present && move->to == abi->sp && move->from == abi->sp && move->amount < 0 &&
           instruction->condition == CONDITION_ALWAYS;
}

static bool saves_link(const struct instruction *instruction, const struct rule_abi *abi)
{
    const struct instruction_transfer *transfer = &instruction->transfer;

    return !transfer->loads && transfer->base == abi->sp &&
           memchr(transfer->registers, abi->lr, transfer->count);
}

static unsigned alignment_of(const struct code_site *site)
{
    return site->set == SET_THUMB ? 2 : 4;
}

static bool is_boundary(const struct code_site *site, uint64_t address)
{
    return site->set != SET_THUMB || code_starts_thumb_instruction(site->code, address);
}

/* The first instruction that lowers sp on the way to the one that saves the link, or 0. */
static uint64_t start_of_prologue(const struct code_site *site, uint64_t save)
{
    uint64_t start = 0;

    for (uint64_t back = 0; back <= LONGEST_PROLOGUE_BYTES; back += alignment_of(site)) {
        struct instruction instruction;
        if (!instruction_decode(site->code, site->set, save - back, &instruction))
            break;
        if (!is_boundary(site, instruction.address))
            continue;
        if (instruction.flow != FLOW_NEXT)
            break;
        if (lowers_sp(&instruction, rule_abi_of(site->image->machine)))
            start = instruction.address;
    }
    return start;
}

/* The start of a function is also reached from one before it that ends with a call. */
static bool precedes_prologue(const struct code_site *site)
{
    const struct rule_abi *abi = rule_abi_of(site->image->machine);
    struct instruction instruction;

    for (uint64_t ahead = 0; ahead <= LONGEST_PROLOGUE_BYTES; ahead += instruction.size) {
        if (!instruction_decode(site->code, site->set, site->address + ahead, &instruction) ||
            (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH_OR_NOT))
            break;
        if (saves_link(&instruction, abi))
            return true;
    }
    return false;
}

bool trace_from_prologue(const struct code_site *site, struct rule *out)
{
    const struct rule_abi *abi = rule_abi_of(site->image->machine);
    unsigned tries = 0;

    if (!site->returns && precedes_prologue(site))
        return false;
    for (uint64_t back = alignment_of(site); back <= PROLOGUE_REACH_BYTES && tries < MAX_PROLOGUES;
         back += alignment_of(site)) {
        struct instruction instruction;
        if (!instruction_decode(site->code, site->set, site->address - back, &instruction))
            return false;
        if (!saves_link(&instruction, abi) || !is_boundary(site, instruction.address))
            continue;
        const uint64_t start = start_of_prologue(site, instruction.address);
        if (start && trace_from_entry(site, start, out))
            return true;
        tries += start != 0;
    }
    return false;
}

bool trace_is_program_entry(const struct code_site *site)
{
    const uint64_t entry = site->image->entry & ~UINT64_C(1);
    struct trace_state state;

    return entry != 0 && site->address - entry < PROGRAM_ENTRY_BYTES &&
           (site->set == SET_THUMB) == (site->image->entry & 1) && reach_site(site, entry, &state);
}
