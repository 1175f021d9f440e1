/* Does in 32 bits the 64-bit arithmetic whose range allows it: GPUs have no wider integer unit. */
#include "passes/passes.h"
#include "passes/range.h"

/* A variable's `mark` says that it has become an int. */
static void choose_variables(Function *function) {
    FOR_EACH (instr, &function->body) {
        instr->mark = is_private_variable(instr) && instr->type == TYPE(LONG);
        for (unsigned k = 0; k < instr->count; k++) {
            Instr *variable = instr->operands[k];
            bool keeps_it_small =
                instr->op == OP_LOAD ||
                (instr->op == OP_STORE && range_fits(range_of(instr->operands[1]), TYPE(INT)));
            if (variable->op == OP_VARIABLE && !keeps_it_small) variable->mark = false;
        }
    }
}

static bool is_small(Instr *old) {
    const Instr *new = copy_of(old);
    bool was_widened = new->op == OP_CONVERT &&type_is(new->operands[0]->type, WHOLES) &&
                       type_holds(TYPE(INT), new->operands[0]->type);
    return was_widened || range_fits(range_of(old), TYPE(INT));
}

static bool has_small_operands(const Instr *old) {
    bool has_long = false;
    for (unsigned k = 0; k < old->count; k++) {
        if (old->operands[k]->type != TYPE(LONG)) continue;
        if (old->operands[k]->space || !is_small(old->operands[k])) return false;
        has_long = true;
    }
    return has_long;
}

/* The same instruction on ints, with a long result widened again. */
static Instr *copy_narrowed(Rewriter *rewriter, Instr *old, unsigned flags) {
    Builder *builder = &rewriter->builder;
    Instr model = model_of(rewriter, old);
    for (unsigned k = 0; k < model.count; k++)
        if (model.operands[k]->type == TYPE(LONG) && !model.operands[k]->space)
            model.operands[k] = build_convert(builder, TYPE(INT), model.operands[k]);
    bool gives_long = old->type == TYPE(LONG) && old->op != OP_ELEMENT;
    if (gives_long) model.type = TYPE(INT);
    model.flags = flags;
    Instr *new = build(builder, model);
    return gives_long && !old->space ? build_convert(builder, TYPE(LONG), new) : new;
}

static bool can_narrow(Instr *old) {
    bool fits = old->type == TYPE(LONG) && range_fits(range_of(old), TYPE(INT));
    switch (old->op) {
    case OP_VARIABLE: return old->mark;
    case OP_LOAD:
    case OP_STORE: return old->operands[0]->op == OP_VARIABLE && old->operands[0]->mark;
    case OP_ELEMENT: return old->operands[1]->type == TYPE(LONG) && is_small(old->operands[1]);
    case OP_INDEX:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE: return fits; /* whose low bits need only the operands' low bits */
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return fits && has_small_operands(old) && range_of(old->operands[1]).high < 32;
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT:
    case OP_INDEXES: return has_small_operands(old);
    default:
        if (is_division(old->op))
            return fits && has_small_operands(old) && range_of(old->operands[1]).low >= 0;
        return (is_comparison(old->op) || (old->op == OP_CONVERT && type_is(old->type, REALS))) &&
               has_small_operands(old);
    }
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    if (!can_narrow(old)) return copy_instr(rewriter, old);
    return copy_narrowed(rewriter, old,
                         has_small_operands(old) ? old->flags : old->flags & ~(unsigned)NO_WRAP);
}

Function *narrow_integers(const Lowering *lowering, Function *proven) {
    bool has_longs = false;
    FOR_EACH (instr, &proven->body)
        has_longs |=
            instr->type == TYPE(LONG) || (instr->count && instr->operands[0]->type == TYPE(LONG));
    if (!has_longs) return proven;
    choose_variables(proven);
    return rewrite(lowering, proven, replace);
}
