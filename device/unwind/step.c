#include "device/unwind/step.h"

struct step {
    const struct rule_abi *abi;
    const struct step_stack *stack;
    const struct step_frame *frame;
    uint64_t cfa;
    bool has_cfa;
};

static inline enum step_result read_word(const struct step *step, uint64_t address, uint64_t *out)
{
    const uint64_t position = address - step->stack->address;

    if (position >= step->stack->size || step->stack->size - position < step->abi->word_size)
        return address < step->stack->address ? STEP_FAILED : STEP_NEEDS_STACK;
    *out = step_word_at(step->stack->bytes + position, step->abi->word_size);
    return STEP_DONE;
}

static uint64_t add(const struct step *step, uint64_t value, int32_t amount)
{
    value += (uint64_t)(int64_t)amount;
    return step->abi->word_size == 4 ? (uint32_t)value : value;
}

static inline bool evaluate_sum(const struct step *step, struct rule_value value, uint64_t *out)
{
    if (value.kind == RULE_UNKNOWN)
        return false;
    if (value.base == RULE_CFA ? !step->has_cfa : !(step->frame->known & rule_bit(value.base)))
        return false;
    *out = add(step, value.base == RULE_CFA ? step->cfa : step->frame->values[value.base],
               value.offset);
    return true;
}

static inline enum step_result evaluate(const struct step *step, struct rule_value value,
                                        uint64_t *out)
{
    if (!evaluate_sum(step, value, out))
        return STEP_FAILED;
    if (value.kind == RULE_SUM)
        return STEP_DONE;
    const enum step_result result = read_word(step, *out, out);
    *out = add(step, *out, value.addend);
    return result;
}

/* In an epilogue, x86-64 tables go on naming the slots of registers that were popped already. */
static bool is_popped(const struct step *step, struct rule_value value)
{
    uint64_t address;

    return step->frame->interrupted && value.kind == RULE_LOAD &&
           evaluate_sum(step, value, &address) && address < step->frame->values[step->abi->sp];
}

size_t step_signal_slot(enum rule_machine machine, size_t number)
{
    static const uint8_t amd64_slots[] = {
        13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16
    };

    return machine == RULE_MACHINE_AMD64 ? amd64_slots[number] : number;
}

static enum step_result leave_signal_frame(const struct step *step, struct step_frame *frame)
{
    const size_t count = frame->machine == RULE_MACHINE_ARM64   ? RULE_REGISTERS
                         : frame->machine == RULE_MACHINE_AMD64 ? AMD64_PC
                                                                : ARM_PC;
    struct step_frame interrupted = { .machine = frame->machine, .interrupted = true };

    /* On all three, pc follows the other registers. */
    for (size_t number = 0; number <= count; number++) {
        const enum step_result result = read_word(
            step, step->cfa + step_signal_slot(frame->machine, number) * step->abi->word_size,
            number < count ? &interrupted.values[number] : &interrupted.pc);
        if (result != STEP_DONE)
            return result;
    }
    interrupted.known = UINT32_MAX >> (RULE_REGISTERS - count);
    *frame = interrupted;
    return STEP_DONE;
}

static enum step_result leave_call(const struct step *step, const struct rule *rule,
                                   struct step_frame *frame)
{
    const unsigned sp = step->abi->sp;
    uint32_t known = (frame->known & step->abi->preserved) | rule_bit(sp);
    uint64_t values[RULE_MAX_SAVED];
    uint64_t caller_sp = step->cfa;
    uint64_t pc;

    const enum step_result result = evaluate(step, rule->return_address, &pc);
    if (result != STEP_DONE)
        return result;
    for (size_t i = 0; i < rule->count; i++) {
        const unsigned target = rule->targets[i];
        if (is_popped(step, rule->saved[i]))
            values[i] = frame->values[target];
        else if (evaluate(step, rule->saved[i], &values[i]) == STEP_DONE)
            known |= rule_bit(target);
        else if (target == sp)
            return STEP_FAILED;
        else {
            values[i] = 0;
            known &= ~rule_bit(target);
        }
        if (target == sp)
            caller_sp = values[i];
    }
    /* Only an interrupted function can be without a frame, so every stack is finite. */
    if (caller_sp < frame->values[sp] || (caller_sp == frame->values[sp] && !frame->interrupted))
        return STEP_FAILED;

    for (size_t i = 0; i < rule->count; i++)
        frame->values[rule->targets[i]] = values[i];
    frame->values[sp] = caller_sp;
    frame->known = known;
    frame->pc = pc;
    frame->interrupted = false;
    return STEP_DONE;
}

enum step_result step_apply(const struct rule *rule, const struct step_stack *stack,
                            struct step_frame *frame)
{
    struct step step = { .abi = rule_abi_of(frame->machine), .stack = stack, .frame = frame };

    if (rule->kind == RULE_NONE || rule->kind == RULE_ROOT)
        return STEP_FAILED;
    const enum step_result result = evaluate(&step, rule->cfa, &step.cfa);
    if (result != STEP_DONE)
        return result;
    step.has_cfa = true;
    return rule->kind == RULE_SIGNAL ? leave_signal_frame(&step, frame)
                                     : leave_call(&step, rule, frame);
}
