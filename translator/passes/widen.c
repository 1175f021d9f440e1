/* Moves a complex or vector element of an aligned array in one access. */
#include "passes/passes.h"

/* The array parameter that `reference` is a wide element of, or null. */
static const Instr *array_of_element(const Instr *reference) {
    const Type *type = reference->type;
    if (reference->op != OP_ELEMENT || !type_is(type, COMPLEXES | VECTORS) ||
        (type->size != 8 && type->size != 16))
        return NULL;
    while (reference->op == OP_ELEMENT) reference = reference->operands[0];
    return reference->op == OP_PARAMETER ? reference : NULL;
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    if (old->op != OP_LOAD && old->op != OP_STORE) return copy_instr(rewriter, old);
    Instr model = model_of(rewriter, old);
    Instr *reference = model.operands[0];
    if (array_of_element(reference)) model.flags |= IS_WIDE;

    /* Reading the other parts too is a race only if something writes them. */
    const Instr *array =
        reference->op == OP_MEMBER ? array_of_element(reference->operands[0]) : NULL;
    if (!array || !(array->flags & READ_ONLY)) return build(&rewriter->builder, model);
    Instr *whole =
        build(&rewriter->builder,
              (Instr){.op = OP_LOAD, .flags = IS_WIDE, OPERANDS(reference->operands[0])});
    Instr *part = build_extract(&rewriter->builder, whole, reference->index);
    if (old->name) give_name(rewriter->builder.context->arena, part, old->name, old->is_declared);
    return part;
}

Function *widen_accesses(const Lowering *lowering, Function *function) {
    return rewrite(lowering, function, replace);
}
