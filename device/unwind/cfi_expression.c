#include "device/unwind/cfi_expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 8
};

/* A number, or a value that depends on the registers. */
struct term {
    bool constant;
    uint64_t number;
    struct rule_value value;
};

struct terms {
    struct term items[MAX_DEPTH];
    size_t depth;
    bool failed;
};

static struct term constant(uint64_t number)
{
    return (struct term){ .constant = true, .number = number };
}

static struct term variable(struct rule_value value)
{
    return (struct term){ .value = value };
}

static void push(struct terms *stack, struct term term)
{
    if (stack->depth < MAX_DEPTH)
        stack->items[stack->depth++] = term;
    else
        stack->failed = true;
}

static struct term pop(struct terms *stack)
{
    if (stack->depth > 0)
        return stack->items[--stack->depth];
    stack->failed = true;
    return (struct term){ 0 };
}

static struct term register_plus(uint64_t number, uint64_t offset, struct cfi_place *place)
{
    if (place->machine == RULE_MACHINE_AMD64 && number == AMD64_PC) {
        place->address_was_used = true;
        return constant(place->address + offset);
    }
    if (number >= RULE_REGISTERS)
        return (struct term){ 0 };
    return variable(rule_value_plus(rule_register((unsigned)number), (int64_t)offset));
}

static struct term sum(struct term a, struct term b)
{
    if (a.constant && b.constant)
        return constant(a.number + b.number);
    if (a.constant)
        return variable(rule_value_plus(b.value, (int64_t)a.number));
    if (b.constant)
        return variable(rule_value_plus(a.value, (int64_t)b.number));
    return (struct term){ 0 };
}

static struct term fold(unsigned operation, uint64_t a, uint64_t b)
{
    switch (operation) {
    case DW_OP_and:
        return constant(a & b);
    case DW_OP_or:
        return constant(a | b);
    case DW_OP_mul:
        return constant(a * b);
    case DW_OP_shl:
        return constant(b < 64 ? a << b : 0);
    case DW_OP_shr:
        return constant(b < 64 ? a >> b : 0);
    case DW_OP_ge:
        return constant((int64_t)a >= (int64_t)b);
    case DW_OP_gt:
        return constant((int64_t)a > (int64_t)b);
    case DW_OP_le:
        return constant((int64_t)a <= (int64_t)b);
    case DW_OP_lt:
        return constant((int64_t)a < (int64_t)b);
    default:
        return (struct term){ 0 };
    }
}

static void run_binary(struct terms *stack, unsigned operation)
{
    const struct term b = pop(stack);
    const struct term a = pop(stack);

    if (operation == DW_OP_plus)
        push(stack, sum(a, b));
    else if (operation == DW_OP_minus && b.constant)
        push(stack, sum(a, constant(0 - b.number)));
    else if (a.constant && b.constant)
        push(stack, fold(operation, a.number, b.number));
    else
        push(stack, (struct term){ 0 });
}

static bool is_binary(unsigned operation)
{
    return operation == DW_OP_and || operation == DW_OP_minus || operation == DW_OP_mul ||
           operation == DW_OP_or || operation == DW_OP_plus || operation == DW_OP_shl ||
           operation == DW_OP_shr || (operation >= DW_OP_ge && operation <= DW_OP_lt);
}

static void run(struct terms *stack, const Dwarf_Op *op, struct cfi_place *place)
{
    const unsigned operation = op->atom;

    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        push(stack, constant(operation - DW_OP_lit0));
    else if (operation >= DW_OP_const1u && operation <= DW_OP_consts)
        push(stack, constant(op->number));
    else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)
        push(stack, register_plus(operation - DW_OP_breg0, op->number, place));
    else if (operation == DW_OP_bregx)
        push(stack, register_plus(op->number, op->number2, place));
    else if (operation == DW_OP_call_frame_cfa)
        push(stack, variable(rule_register(RULE_CFA)));
    else if (operation == DW_OP_plus_uconst)
        push(stack, sum(pop(stack), constant(op->number)));
    else if (operation == DW_OP_deref)
        push(stack, variable(rule_value_load(pop(stack).value)));
    else if (operation == DW_OP_drop)
        pop(stack);
    else if (is_binary(operation))
        run_binary(stack, operation);
    else if (operation != DW_OP_nop)
        stack->failed = true;
}

struct rule_value cfi_expression_value(const Dwarf_Op *ops, size_t count, struct cfi_place *place)
{
    struct terms stack = { 0 };

    for (size_t i = 0; i < count && !stack.failed; i++)
        run(&stack, &ops[i], place);
    const struct term result = pop(&stack);
    return stack.failed ? (struct rule_value){ 0 } : result.value;
}

struct rule_value cfi_expression_location(const Dwarf_Op *ops, size_t count,
                                          struct cfi_place *place)
{
    const Dwarf_Op *last = &ops[count - 1];

    if (last->atom == DW_OP_regx)
        return register_plus(last->number, 0, place).value;
    if (last->atom == DW_OP_stack_value)
        return cfi_expression_value(ops, count - 1, place);
    return rule_value_load(cfi_expression_value(ops, count, place));
}
