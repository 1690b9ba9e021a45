#include "device/unwind/trace_state.h"

#include <string.h>

#include "base/array.h"

void trace_state_init(struct trace_state *state, const struct rule_abi *abi)
{
    *state = (struct trace_state){ .abi = abi };
    for (unsigned number = 0; number < RULE_REGISTERS; number++)
        state->values[number] = rule_register(number);
}

static size_t find_slot(const struct trace_state *state, struct rule_value place)
{
    size_t index = 0;

    while (index < state->slot_count &&
           memcmp(&state->slots[index].place, &place, sizeof(place)) != 0)
        index++;
    return index;
}

static struct rule_value load(const struct trace_state *state, struct rule_value place)
{
    const size_t index = find_slot(state, place);

    return index < state->slot_count ? state->slots[index].value : rule_value_load(place);
}

/* Only what a caller could want back takes up a slot: preserved registers, the link and sp, and
 * what an epilogue has restored before a tail call. */
static bool is_worth_keeping(const struct trace_state *state, unsigned number)
{
    const struct rule_abi *abi = state->abi;
    const struct rule_value value = state->values[number];
    const uint32_t wanted = abi->preserved | rule_bit(abi->lr) | rule_bit(abi->sp);

    if (number == abi->lr || value.kind == RULE_LOAD)
        return wanted & rule_bit(number);
    return value.kind == RULE_SUM && value.offset == 0 && (wanted & rule_bit(value.base));
}

/* False when the link is lost, so that a later load would seem to find an older one. */
static bool store(struct trace_state *state, struct rule_value place, unsigned number, bool pushes)
{
    const size_t index = find_slot(state, place);

    if (place.kind != RULE_SUM)
        return true;
    if (index == state->slot_count) {
        if (index == TRACE_MAX_SLOTS || !(pushes || is_worth_keeping(state, number)))
            return number != state->abi->lr;
        state->slot_count++;
    }
    state->slots[index] = (struct trace_slot){ .place = place, .value = state->values[number] };
    return true;
}

static void assign(struct trace_state *state, unsigned number, struct rule_value value)
{
    state->values[number] = value;
    if (number == state->abi->lr)
        state->link_spent = false;
}

static bool transfer_words(struct trace_state *state, const struct instruction *instruction)
{
    const struct instruction_transfer *transfer = &instruction->transfer;
    const bool pushes = instruction->move.present && transfer->base == state->abi->sp;
    struct rule_value place = rule_value_plus(state->values[transfer->base], transfer->offset);

    for (size_t i = 0; i < transfer->count; i++) {
        const unsigned number = transfer->registers[i];
        if (number < RULE_REGISTERS && transfer->loads) {
            assign(state, number, load(state, place));
        } else if (number < RULE_REGISTERS) {
            if ((number == state->abi->lr && state->link_spent) ||
                !store(state, place, number, pushes))
                return false;
        }
        place = rule_value_plus(place, state->abi->word_size);
    }
    return true;
}

bool trace_state_execute(struct trace_state *state, const struct instruction *instruction)
{
    const struct instruction_move *move = &instruction->move;
    const struct rule_value moved = rule_value_plus(state->values[move->from], move->amount);

    if (!transfer_words(state, instruction))
        return false;
    if (move->present)
        assign(state, move->to, moved);
    for (uint32_t left = instruction->clobbered; left; left &= left - 1)
        assign(state, (unsigned)__builtin_ctz(left), (struct rule_value){ 0 });
    return true;
}

void trace_state_pass_call(struct trace_state *state)
{
    const uint32_t kept = state->abi->preserved | rule_bit(state->abi->sp);

    for (unsigned number = 0; number < RULE_REGISTERS; number++) {
        if (!(kept & rule_bit(number)))
            state->values[number] = (struct rule_value){ 0 };
    }
    state->link_spent = true;
}

/* Whether the value comes from a part of the stack that has been given up since. */
static bool was_popped(const struct trace_state *state, struct rule_value value)
{
    const struct rule_value sp = state->values[state->abi->sp];

    if (value.kind != RULE_LOAD || value.addend != 0)
        return false;
    if (sp.kind == RULE_LOAD) /* the old ARM procedure call standard loads sp too */
        return sp.base == value.base;
    return sp.kind == RULE_SUM && sp.base == value.base && value.offset < sp.offset;
}

static bool make_rule(const struct trace_state *state, struct rule_value return_address,
                      struct rule *out)
{
    const struct rule_abi *abi = state->abi;
    const struct rule_value sp = state->values[abi->sp];

    if (sp.kind == RULE_UNKNOWN || (sp.kind == RULE_SUM && sp.base == abi->sp && sp.offset < 0))
        return false;
    if (!rule_value_is_register(return_address, abi->lr) && !was_popped(state, return_address))
        return false;
    *out = (struct rule){ .kind = RULE_CHECKED, .cfa = sp, .return_address = return_address };
    for (uint32_t left = abi->preserved; left; left &= left - 1) {
        const unsigned number = (unsigned)__builtin_ctz(left);
        rule_save(out, number, state->values[number]);
    }
    return true;
}

bool trace_state_rule_of_jump(const struct trace_state *state, const struct instruction *jump,
                              struct rule *out)
{
    const struct rule_value link = state->values[state->abi->lr];

    if (jump->flow == FLOW_STUB)
        return make_rule(state, link, out);
    if (make_rule(state, state->values[jump->jump_register], out))
        return true;
    /* After an epilogue this is a tail call. Elsewhere it may be a switch, with a stale link. */
    return was_popped(state, link) && make_rule(state, link, out);
}

static struct rule_value substitute(const struct trace_state *state, struct rule_value value)
{
    if (value.kind == RULE_UNKNOWN)
        return value;
    const struct rule_value sum = rule_value_plus(state->values[value.base], value.offset);
    return value.kind == RULE_SUM ? sum : rule_value_plus(load(state, sum), value.addend);
}

bool trace_state_rule_through(const struct trace_state *state, const struct rule *known,
                              struct rule *out)
{
    struct trace_state returned = *state;

    for (size_t i = 0; i < known->count; i++)
        returned.values[known->targets[i]] = substitute(state, known->saved[i]);
    returned.values[state->abi->sp] = substitute(state, known->cfa);
    return make_rule(&returned, substitute(state, known->return_address), out);
}

/* Where the value that a register had at the entry is now. Other paths to the same place may have
 * changed a register that this one left alone, so a saved copy counts for more, for as long as it
 * is still on the stack. */
static struct rule_value find_saved_value(const struct trace_state *state, unsigned number)
{
    const struct rule_value sp = state->values[state->abi->sp];

    for (size_t i = 0; i < state->slot_count; i++) {
        const struct trace_slot *slot = &state->slots[i];
        const bool live = sp.kind != RULE_SUM || slot->place.offset >= sp.offset;
        if (live && rule_value_is_register(slot->value, number) &&
            slot->place.base == state->abi->sp)
            return rule_value_load(rule_value_plus(rule_register(RULE_CFA), slot->place.offset));
    }
    return rule_value_is_register(state->values[number], number) ? rule_register(number)
                                                                 : (struct rule_value){ 0 };
}

bool trace_state_rule_since_entry(const struct trace_state *state, struct rule *out)
{
    enum {
        THUMB_FP = 7
    };
    const struct rule_abi *abi = state->abi;
    const unsigned bases[] = { abi->sp, abi->fp, abi->word_size == 4 ? THUMB_FP : abi->fp };

    *out =
        (struct rule){ .kind = RULE_CHECKED, .return_address = find_saved_value(state, abi->lr) };
    for (size_t i = 0; i < COUNT_OF(bases) && out->cfa.kind == RULE_UNKNOWN; i++) {
        const struct rule_value value = state->values[bases[i]];
        if (value.kind == RULE_SUM && value.base == abi->sp)
            out->cfa = rule_value_plus(rule_register(bases[i]), -(int64_t)value.offset);
    }
    for (uint32_t left = abi->preserved; left; left &= left - 1) {
        const unsigned number = (unsigned)__builtin_ctz(left);
        rule_save(out, number, find_saved_value(state, number));
    }
    return out->cfa.kind != RULE_UNKNOWN && out->return_address.kind != RULE_UNKNOWN;
}
