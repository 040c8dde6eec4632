#include "step.h"

#include <dwarf.h>
#include <string.h>

#define OPERANDS_MAX 16
#define BIT(number) (UINT64_C(1) << (number))

static bool read_word(const struct cursor *cursor, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - cursor->stack_address;
    if (offset >= cursor->stack_bytes || cursor->stack_bytes - offset < sizeof *word) {
        return false;
    }
    memcpy(word, (const char *)cursor->stack + offset, sizeof *word);
    return true;
}

static bool read_register(const struct cursor *cursor, uint64_t number, uint64_t addend,
                          uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(cursor->known & BIT(number))) {
        return false;
    }
    *value = cursor->registers[number] + addend;
    return true;
}

/* Evaluates the DWARF operations that take no operand from the stack. */
static bool produce(const struct cursor *cursor, uint64_t cfa, const Dwarf_Op *op, uint64_t *value)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        return read_register(cursor, op->atom - DW_OP_breg0, op->number, value);
    }
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        return read_register(cursor, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    }
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        *value = op->atom - DW_OP_lit0;
    } else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        *value = op->number;
    } else if (op->atom == DW_OP_call_frame_cfa) {
        *value = cfa;
    } else {
        return false;
    }
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

bool step_evaluate(const struct cursor *cursor, uint64_t cfa, const Dwarf_Op *ops, size_t count,
                   uint64_t *result)
{
    uint64_t operands[OPERANDS_MAX];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < OPERANDS_MAX && produce(cursor, cfa, op, &operands[depth])) {
            depth++;
            continue;
        }
        if (depth == 0) {
            return false;
        }
        uint64_t *top = &operands[depth - 1];
        if (op->atom == DW_OP_plus_uconst) {
            *top += op->number;
        } else if (op->atom == DW_OP_deref) {
            if (!read_word(cursor, *top, top)) {
                return false;
            }
        } else if (op->atom == DW_OP_drop || (depth > 1 && combine(op->atom, top - 1, *top))) {
            depth--;
        } else if (op->atom != DW_OP_stack_value) {
            return false;
        }
    }
    if (depth > 0) {
        *result = operands[depth - 1];
    }
    return depth > 0;
}

/* Sets one of the caller's registers, which starts as a copy. False if the rule is "undefined". */
static bool restore(const struct cursor *cursor, const struct elfutils *dw, Dwarf_Frame *rules,
                    uint64_t cfa, int number, struct cursor *caller)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t value;
    bool found = dw->dwarf_frame_register(rules, number, room, &ops, &count) == 0;
    if (found && count == 0) {
        /* libdw also calls some registers undefined that were merely left alone, so keep it. */
        return ops == NULL;
    }
    found = found && step_evaluate(cursor, cfa, ops, count, &value);
    if (found && ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx) {
        /* In an epilogue the rule can still name a slot that has been popped into the register. */
        if (value < cursor->stack_address && cursor->interrupted) {
            return true;
        }
        found = read_word(cursor, value, &value);
    }
    caller->registers[number] = found ? value : 0;
    caller->known = found ? caller->known | BIT(number) : caller->known & ~BIT(number);
    return true;
}

static enum step_result move_to(struct cursor *cursor, struct cursor *caller, uint64_t pc)
{
    caller->registers[REGISTER_PC] = pc & CODE_ADDRESS_MASK;
    if (pc == 0) {
        return STEP_OUTERMOST;
    }
    /* Only a function that has called nothing can share its caller's stack pointer. */
    uint64_t least_sp = cursor->registers[REGISTER_SP] + !cursor->interrupted;
    if (caller->registers[REGISTER_SP] < least_sp && !caller->interrupted) {
        return STEP_FAILED;
    }
    *cursor = *caller;
    return STEP_MOVED;
}

enum step_result step_by_rules(struct cursor *cursor, const struct elfutils *dw, Dwarf_Frame *rules)
{
    struct cursor caller = *cursor;
    int return_register = dw->dwarf_frame_info(rules, NULL, NULL, &caller.interrupted);
    Dwarf_Op *ops;
    size_t count;
    uint64_t cfa;
    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        dw->dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !step_evaluate(cursor, 0, ops, count, &cfa)) {
        return STEP_FAILED;
    }
    caller.registers[REGISTER_SP] = cfa;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (!restore(cursor, dw, rules, cfa, number, &caller) && number == return_register) {
            return STEP_OUTERMOST;
        }
    }
    if (!(caller.known & BIT(return_register))) {
        return STEP_FAILED;
    }
    return move_to(cursor, &caller, caller.registers[return_register]);
}

static enum step_result step_by_frame_pointer(struct cursor *cursor)
{
    struct cursor caller = *cursor;
    uint64_t record; /* the caller's frame pointer, then the return address */
    uint64_t pc;
    if (!read_register(cursor, REGISTER_FP, 0, &record)) {
        return STEP_FAILED;
    }
    if (record == 0 && !cursor->interrupted) {
        return STEP_OUTERMOST;
    }
    if (!read_word(cursor, record, &caller.registers[REGISTER_FP]) ||
        !read_word(cursor, record + 8, &pc) || pc == 0) {
        return STEP_FAILED;
    }
    caller.registers[REGISTER_SP] = record + 16;
    caller.known = BIT(REGISTER_FP) | BIT(REGISTER_SP) | BIT(REGISTER_PC);
    caller.interrupted = false;
    return move_to(cursor, &caller, pc);
}

enum step_result step_without_rules(struct cursor *cursor, bool may_be_stub)
{
#if defined(REGISTER_LINK)
    /* Linkers write no rules for their stubs here, and a stub makes no frame. */
    if (may_be_stub && cursor->interrupted) {
        struct cursor caller = *cursor;
        caller.interrupted = false;
        return move_to(cursor, &caller, cursor->registers[REGISTER_LINK]);
    }
#else
    (void)may_be_stub;
#endif
    return step_by_frame_pointer(cursor);
}
