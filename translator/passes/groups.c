/* Replaces group functions with the library's code for this block size and target, and has the
 * block zero its shared variables. */
#include "passes/passes.h"

typedef struct {
    Rewriter rewriter;
    uint32_t block_size;
} Groups;

/* Whether the block could still be using this variable from an earlier turn of a loop. */
static bool is_in_loop(const Instr *instr) {
    for (; instr; instr = instr->parent->owner)
        if (instr->op == OP_LOOP) return true;
    return false;
}

static bool is_shared_clear(const Instr *instr) {
    return instr && instr->op == OP_CLEAR && instr->operands[0]->space == SPACE_SHARED;
}

static void clear_shared(Groups *groups, Instr *clear) {
    Builder *builder = &groups->rewriter.builder;
    Context *context = builder->context;
    Instr *variable = copy_of(clear->operands[0]);
    const Type *type = variable->type;
    if (is_in_loop(clear)) build(builder, (Instr){.op = OP_BARRIER});

    CountedLoop loop =
        build_counted_loop(builder, "k", build(builder, (Instr){.op = OP_THREAD}),
                           constant_integer(context, TYPE(INT), type->rank ? type->count : 1),
                           constant_integer(context, TYPE(INT), groups->block_size));
    Instr *place = type->rank ? build_element(builder, variable, loop.counter) : variable;
    BUILD(builder, STORE, place, constant_zero(context, place->type));
    builder_leave(builder, loop.outer);

    /* One barrier serves a run of declarations. */
    const Instr *next = clear->next && clear->next->op == OP_VARIABLE ? clear->next->next : NULL;
    if (!is_shared_clear(next)) build(builder, (Instr){.op = OP_BARRIER});
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    Groups *groups = (Groups *)rewriter;
    const Lowering *lowering = rewriter->lowering;
    if (is_shared_clear(old)) {
        clear_shared(groups, old);
        return NULL;
    }
    if (old->op != OP_GROUP) return copy_instr(rewriter, old);
    uint32_t lanes = groups->block_size % lowering->lanes ? 1 : lowering->lanes;
    Function *function =
        library_group_function(lowering->library, old->text, old->type, groups->block_size, lanes);
    Instr *result = build_call(&rewriter->builder, function, model_of(rewriter, old).operands);
    if (old->name) give_name(lowering->context->arena, result, old->name, old->is_declared);
    return result;
}

Function *lower_groups(const Lowering *lowering, Function *function, uint32_t block_size) {
    Groups groups = {.block_size = block_size};
    start_rewrite(&groups.rewriter, lowering, function, replace);
    return finish_rewrite(&groups.rewriter, function);
}
