/* Has one thread do the work of a whole block, so that no barrier is left. PoCL needs this: it
 * miscompiles kernels with barriers of almost any shape.
 *
 * The code is cut into stretches at each barrier, and at the edges of whatever holds one. Each
 * stretch becomes a loop over the threads, and what outlives its stretch gets an array with an
 * element a thread. A thread that jumps out of its stretch sits out the others until it lands. */
#include "passes/passes.h"

/* In `mark`. An instruction's `id` is its stretch, and `uses` what it costs to compute again. */
enum { CUTS = 1 << 0, OUTLIVES = 1 << 1 };

enum { MOST_RECOMPUTED = 16, RUNNING = 0, RETURNED = -1 };

typedef struct {
    Rewriter rewriter;
    uint32_t block_size;
    Map arrays; /* by the instruction whose value they keep */
    CountedLoop threads;
    Instr *bound_for; /* an array of landings, if any thread jumps out of a stretch */
} Serialiser;

/* ---- What outlives its stretch ---- */

static bool leaves_stretch(const Instr *instr) {
    if (instr->op == OP_RETURN) return true;
    return (instr->op == OP_BREAK || instr->op == OP_CONTINUE) && (instr->target->mark & CUTS);
}

/* References cannot be kept, and an index that is computed again can be vectorised. */
static bool is_recomputed(const Instr *instr) {
    return instr->space || instr->op == OP_THREAD ||
           (!effects_of(instr) && type_is(instr->type, WHOLES) && instr->uses <= MOST_RECOMPUTED);
}

static void mark_outliving(Instr *value) {
    if (!value->parent || (value->mark & OUTLIVES)) return;
    value->mark |= OUTLIVES;
    for (unsigned k = 0; is_recomputed(value) && k < value->count; k++)
        mark_outliving(value->operands[k]);
}

static void find_stretches(Block *block, unsigned *stretch) {
    FOR_INSTRS (instr, block) {
        instr->id = *stretch;
        unsigned cost = instr->op == OP_CALL ? MOST_RECOMPUTED + 1 : 1;
        for (unsigned k = 0; k < instr->count; k++) {
            Instr *operand = instr->operands[k];
            if (operand->id != instr->id) mark_outliving(operand);
            if (operand->parent && !operand->space && is_recomputed(operand)) cost += operand->uses;
        }
        instr->uses = cost;
        for (unsigned k = 0; k < block_count(instr); k++) {
            *stretch += instr->mark & CUTS;
            find_stretches(&instr->blocks[k], stretch);
        }
        *stretch += instr->mark & CUTS;
    }
}

static void find_cuts(Function *function) {
    FOR_EACH (instr, &function->body) {
        instr->mark = 0;
        for (Instr *cut = instr; instr->op == OP_BARRIER && cut; cut = cut->parent->owner)
            cut->mark = CUTS;
    }
    FOR_EACH (instr, &function->body)
        if (instr->op == OP_WHILE) instr->mark = instr->parent->owner->mark;
}

/* ---- Storage ---- */

static Instr *int_constant(const Serialiser *serialiser, int64_t value) {
    return constant_integer(serialiser->rewriter.builder.context, TYPE(INT), value);
}

static Instr *declare_at_top(Serialiser *serialiser, Instr model) {
    Block *body = &serialiser->rewriter.result->body;
    model.span = serialiser->rewriter.builder.span;
    Instr *variable = instr_new(serialiser->rewriter.builder.context, &model);
    block_insert(body, body->first, variable);
    return variable;
}

static Instr *declare_array(Serialiser *serialiser, const char *name, const Type *type) {
    Arena *arena = serialiser->rewriter.builder.context->arena;
    if (type->rank)
        type = struct_of(arena, name, arena_copy(arena, &(Field){name, type}, 1, sizeof(Field)), 1);
    return declare_at_top(serialiser,
                          (Instr){.op = OP_VARIABLE,
                                  .space = SPACE_PRIVATE,
                                  .name = name,
                                  .type = array_of(arena, type, serialiser->block_size)});
}

static Instr *own_element(Serialiser *serialiser, Instr *array) {
    return build_element(&serialiser->rewriter.builder, array, serialiser->threads.counter);
}

/* Where this thread keeps `old`, or for a variable of the block's, where they all do. */
static Instr *place_for(Serialiser *serialiser, Instr *old) {
    Builder *builder = &serialiser->rewriter.builder;
    void **array =
        map_slot(builder->context->arena, &serialiser->arrays, (const void *)&old, sizeof(Instr *));
    if (old->space == SPACE_SHARED)
        return *array ? *array : (*array = declare_at_top(serialiser, *old));
    if (!*array) *array = declare_array(serialiser, old->name ? old->name : "kept", old->type);
    Instr *element = own_element(serialiser, *array);
    return old->type->rank ? build_member(builder, element, 0) : element;
}

static void clear(Serialiser *serialiser, Instr *place) {
    Builder *builder = &serialiser->rewriter.builder;
    if (!place->type->rank) {
        BUILD(builder, STORE, place, constant_zero(builder->context, place->type));
        return;
    }
    CountedLoop loop = build_counted_loop(builder, "k", int_constant(serialiser, 0),
                                          int_constant(serialiser, place->type->count),
                                          int_constant(serialiser, 1));
    clear(serialiser, build_element(builder, place, loop.counter));
    builder_leave(builder, loop.outer);
}

/* ---- One stretch ---- */

static Instr *landing(const Serialiser *serialiser, Op jump, const Instr *target) {
    return int_constant(serialiser, jump == OP_RETURN
                                        ? RETURNED
                                        : 2 * (int64_t)target->id + 1 + (jump == OP_BREAK));
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    Serialiser *serialiser = (Serialiser *)rewriter;
    Builder *builder = &rewriter->builder;
    if (old->op == OP_THREAD) return build_convert(builder, old->type, serialiser->threads.counter);
    if (old->op == OP_VARIABLE && (old->space == SPACE_SHARED || (old->mark & OUTLIVES)))
        return place_for(serialiser, old);
    if (old->op == OP_CLEAR && (old->operands[0]->mark & OUTLIVES)) {
        clear(serialiser, copy_of(old->operands[0]));
    } else if (leaves_stretch(old)) {
        BUILD(builder, STORE, own_element(serialiser, serialiser->bound_for),
              landing(serialiser, old->op, old->target));
        build_jump(builder, OP_CONTINUE, serialiser->threads.loop);
    } else {
        return copy_instr(rewriter, old);
    }
    return NULL;
}

/* Makes what `user` needs from earlier stretches. */
static void fetch_operands(Serialiser *serialiser, const Instr *user) {
    for (unsigned k = 0; k < user->count; k++) {
        Instr *value = user->operands[k];
        if (!value->parent || value->id == user->id) continue;
        value->id = user->id;
        if (is_recomputed(value)) {
            fetch_operands(serialiser, value);
            value->copy = replace(&serialiser->rewriter, value);
        } else {
            value->copy = BUILD(&serialiser->rewriter.builder, LOAD, place_for(serialiser, value));
        }
    }
}

static void enter_threads(Serialiser *serialiser) {
    serialiser->threads = build_counted_loop(
        &serialiser->rewriter.builder, "thread", int_constant(serialiser, 0),
        int_constant(serialiser, serialiser->block_size), int_constant(serialiser, 1));
}

/* The same, but only for those that are bound for `place`. */
static void enter_threads_at(Serialiser *serialiser, Instr *place) {
    Builder *builder = &serialiser->rewriter.builder;
    enter_threads(serialiser);
    if (!serialiser->bound_for) return;
    Instr *is_here =
        BUILD(builder, EQUAL, BUILD(builder, LOAD, own_element(serialiser, serialiser->bound_for)),
              place);
    builder->block = &BUILD(builder, IF, is_here)->blocks[THEN];
}

static void land(Serialiser *serialiser, Op jump, const Instr *target) {
    Builder *builder = &serialiser->rewriter.builder;
    if (!is_jumped_to(target, jump)) return;
    enter_threads_at(serialiser, landing(serialiser, jump, target));
    BUILD(builder, STORE, own_element(serialiser, serialiser->bound_for),
          int_constant(serialiser, RUNNING));
    builder_leave(builder, serialiser->threads.outer);
}

/* Copies up to `cut`. If that tests something, gives the outcome, on which the running threads
 * agree. With none running it is false. */
static Instr *copy_stretch(Serialiser *serialiser, Instr *first, const Instr *cut) {
    Builder *builder = &serialiser->rewriter.builder;
    bool tests = cut && cut->count;
    if (first == cut && !tests) return NULL;
    Instr *outcome =
        tests ? build_variable(builder, "taken", TYPE(BOOL), constant_bool(builder->context, false))
              : NULL;

    enter_threads_at(serialiser, int_constant(serialiser, RUNNING));
    for (Instr *old = first; old != cut; old = old->next) {
        fetch_operands(serialiser, old);
        for (unsigned k = 0; k < block_count(old); k++)
            FOR_EACH (inner, &old->blocks[k]) fetch_operands(serialiser, inner);
        builder->span = old->span;
        old->copy = replace(&serialiser->rewriter, old);
        if ((old->mark & OUTLIVES) && !is_recomputed(old))
            BUILD(builder, STORE, place_for(serialiser, old), old->copy);
    }
    if (tests) {
        fetch_operands(serialiser, cut);
        BUILD(builder, STORE, outcome, copy_of(cut->operands[0]));
    }
    builder_leave(builder, serialiser->threads.outer);
    return tests ? BUILD(builder, LOAD, outcome) : NULL;
}

/* ---- Between the stretches ---- */

static void cut_block(Serialiser *serialiser, const Block *block);

static void copy_cut(Serialiser *serialiser, const Instr *cut, Instr *outcome) {
    Builder *builder = &serialiser->rewriter.builder;
    Block *outer = builder->block;
    if (cut->op == OP_WHILE) BUILD(builder, WHILE, outcome);
    if (cut->op == OP_SCOPE) cut_block(serialiser, cut->blocks);
    if (cut->op == OP_IF || cut->op == OP_LOOP) {
        Instr *new = outcome ? BUILD(builder, IF, outcome) : build(builder, (Instr){.op = OP_LOOP});
        for (unsigned k = 0; k < block_count(cut); k++) {
            builder->block = &new->blocks[k == STEP ? BODY : k];
            if (k == STEP) land(serialiser, OP_CONTINUE, cut);
            cut_block(serialiser, &cut->blocks[k]);
        }
    }
    builder->block = outer;
    land(serialiser, OP_BREAK, cut);
}

static void cut_block(Serialiser *serialiser, const Block *block) {
    Instr *first = block->first;
    FOR_INSTRS (instr, block) {
        if (!(instr->mark & CUTS)) continue;
        copy_cut(serialiser, instr, copy_stretch(serialiser, first, instr));
        first = instr->next;
    }
    copy_stretch(serialiser, first, NULL);
}

Function *serialise_block(const Lowering *lowering, Function *function, uint32_t block_size) {
    find_cuts(function);
    find_stretches(&function->body, &(unsigned){0});

    Serialiser serialiser = {.block_size = block_size};
    start_rewrite(&serialiser.rewriter, lowering, function, replace);
    FOR_EACH (instr, &function->body) {
        if (serialiser.bound_for || !leaves_stretch(instr)) continue;
        serialiser.bound_for = declare_array(&serialiser, "bound_for", TYPE(INT));
        BUILD(&serialiser.rewriter.builder, CLEAR, serialiser.bound_for);
    }
    cut_block(&serialiser, &function->body);
    remove_dead_code(serialiser.rewriter.result);
    tidy_structure(serialiser.rewriter.result);
    summarise(serialiser.rewriter.result);
    return serialiser.rewriter.result;
}
