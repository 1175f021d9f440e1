/* The workhorse: expands calls and constant loops, shares equal values, and forwards what is
 * stored to where it is loaded. Folding comes with the builder. */
#include "passes/passes.h"

enum { TINY_FUNCTION = 8, SMALL_FUNCTION = 48, MOST_TURNS = 128, MOST_EXPANSIONS = 256 };

/* A call that is being expanded. */
typedef struct {
    Instr *scope, *result;
    bool is_active, is_library;
} Expansion;

typedef struct {
    Rewriter rewriter;
    bool optimises;
    Expansion expansion;
    KnownValues known; /* whose memory holds all else that ends with the pass */
    Map contents, scratch;
    /* Each write gives its variable a new version, in `mark`. All other memory has one version
     * between it, since any of it may overlap. */
    unsigned latest_version, outer_version;
    unsigned jumps, expansions; /* built so far */
} Simplifier;

/* ---- Memory ---- */

/* What a place is known to hold, while `block` is open. */
typedef struct {
    Instr *value;
    const Block *block;
} Content;

static Content **content_of(Simplifier *simplifier, Instr *reference) {
    const Instr *root = root_of(reference);
    uintptr_t key[] = {(uintptr_t)reference, is_private_variable(root) ? root->mark
                                             : root->op == OP_TABLE    ? 0
                                                                       : simplifier->outer_version};
    return (Content **)map_slot(simplifier->known.memory, &simplifier->contents, key, sizeof key);
}

static void remember(Simplifier *simplifier, Instr *reference, Instr *value) {
    const Builder *builder = &simplifier->rewriter.builder;
    *content_of(simplifier, reference) =
        arena_copy(simplifier->known.memory, &(Content){value, builder->block}, 1, sizeof(Content));
}

static Instr *recall(Simplifier *simplifier, Instr *reference) {
    const Content *content = *content_of(simplifier, reference);
    if (content && content->block->is_open) return content->value;
    bool is_part = reference->op == OP_MEMBER && !reference->type->rank;
    Instr *whole = is_part ? recall(simplifier, reference->operands[0]) : NULL;
    return whole ? build_extract(&simplifier->rewriter.builder, whole, reference->index) : NULL;
}

static void forget(Simplifier *simplifier, Instr *reference) {
    Instr *root = root_of(reference);
    *(is_private_variable(root) ? &root->mark : &simplifier->outer_version) =
        ++simplifier->latest_version;
}

/* `old` is about to run, perhaps only on a later turn of `loop`. */
static void forget_writes(Simplifier *simplifier, const Instr *old, const Instr *loop) {
    if (effects_of(old) & COLLECTIVE) simplifier->outer_version = ++simplifier->latest_version;
    for (unsigned k = 0; k < old->count; k++) {
        if (!writes_operand(old, k)) continue;
        Instr *root = root_of(old->operands[k]);
        if (!loop || !is_inside(root, loop))
            forget(simplifier, copy_of(root));
        else if (root->space != SPACE_PRIVATE)
            simplifier->outer_version = ++simplifier->latest_version;
    }
}

static bool is_small_variable(const Instr *reference) {
    return is_private_variable(reference) && type_is(reference->type, COMPLEXES | VECTORS);
}

/* A variable's `copy` is its latest store, until something reads it. */
static void note_read(Instr *reference) {
    if (is_private_variable(root_of(reference))) root_of(reference)->copy = NULL;
}

static Instr *load(Simplifier *simplifier, Instr *reference) {
    Builder *builder = &simplifier->rewriter.builder;
    Instr *value = recall(simplifier, reference);
    if (value) return value;
    if (reference->op == OP_MEMBER && is_small_variable(reference->operands[0]))
        return build_extract(builder, load(simplifier, reference->operands[0]), reference->index);
    note_read(reference);
    value = BUILD(builder, LOAD, reference);
    remember(simplifier, reference, value);
    return value;
}

static void store(Simplifier *simplifier, Instr *reference, Instr *value, unsigned flags) {
    Builder *builder = &simplifier->rewriter.builder;
    if (is_private_variable(root_of(reference)) && recall(simplifier, reference) == value) return;
    Instr *whole = reference->op == OP_MEMBER ? reference->operands[0] : NULL;
    Instr *before = whole && is_small_variable(whole) ? recall(simplifier, whole) : NULL;
    Instr *made = build_binary(builder, OP_STORE, flags, reference, value);
    forget(simplifier, reference);
    remember(simplifier, reference, value);
    if (before) {
        Instr *parts[4];
        for (unsigned k = 0; k < whole->type->count; k++)
            parts[k] = k == reference->index ? value : build_extract(builder, before, k);
        remember(simplifier, whole, build_make(builder, whole->type, parts));
    }
    if (!is_private_variable(reference)) return;

    if (reference->name)
        give_name(builder->context->arena, value, reference->name, reference->is_declared);
    Instr *unread = reference->copy;
    if (unread && unread->parent == made->parent && unread->id == simplifier->jumps)
        block_remove(unread);
    reference->copy = made;
    made->id = simplifier->jumps;
}

/* The library's group functions leave nothing in their shared memory, so they can all use one
 * variable of each type. */
static Instr *scratch_like(Simplifier *simplifier, const Instr *old) {
    Context *context = simplifier->rewriter.builder.context;
    Instr **variable = (Instr **)map_slot(simplifier->known.memory, &simplifier->scratch,
                                          (const void *)&old->type, sizeof(const Type *));
    if (*variable) return *variable;
    Instr model = model_of(&simplifier->rewriter, old);
    Block *body = &simplifier->rewriter.result->body;
    *variable = instr_new(context, &model);
    block_insert(body, body->first, *variable);
    return *variable;
}

/* ---- Calls ---- */

/* Checks and barriers must end up in the kernel itself. So must a group's loops, which a fault
 * has to be able to stop. Integer helpers are expanded so that their results can prove indices. */
static bool should_expand(const Simplifier *simplifier, const Function *callee, const Instr *call) {
    const Kernel *kernel = simplifier->rewriter.lowering->kernel;
    if ((call->flags & EXPAND) || (callee->effects & (CHECKS | COLLECTIVE))) return true;
    if (simplifier->rewriter.lowering->expands_calls && !is_guarded(call) &&
        simplifier->expansions < MOST_EXPANSIONS)
        return true;
    if (callee->has_guard && !simplifier->rewriter.result->is_library) return false;
    if (callee->always_inline) return true;
    if (kernel && kernel->group_size && !callee->is_library && (callee->effects & LOOPS))
        return true;
    if (!simplifier->optimises) return false;
    return callee->is_library ? callee->size <= TINY_FUNCTION
                              : callee->size <= SMALL_FUNCTION && type_is(callee->result, WHOLES);
}

static Instr *expand_call(Simplifier *simplifier, Function *callee, const Instr *call) {
    Builder *builder = &simplifier->rewriter.builder;
    for (unsigned k = 0; k < call->count; k++)
        callee->parameters.items[k]->copy = copy_of(call->operands[k]);
    bool returns_early = false;
    FOR_EACH (instr, &callee->body)
        returns_early |= instr->op == OP_RETURN && instr != callee->body.last;

    simplifier->expansions++;
    Expansion outer = simplifier->expansion;
    simplifier->expansion = (Expansion){.is_active = true, .is_library = callee->is_library};
    Block *outer_block = NULL;
    if (returns_early) {
        if (callee->result != TYPE(VOID))
            simplifier->expansion.result = build_variable(builder, "result", callee->result, NULL);
        simplifier->expansion.scope = build(builder, (Instr){.op = OP_SCOPE});
        outer_block = builder_enter(builder, simplifier->expansion.scope->blocks);
    }
    copy_block(&simplifier->rewriter, &callee->body);
    Instr *result = simplifier->expansion.result;
    simplifier->expansion = outer;
    if (returns_early) builder_leave(builder, outer_block);
    if (callee->result == TYPE(VOID)) return NULL;
    if (!result) return constant_zero(builder->context, callee->result); /* it never returns */
    return returns_early ? load(simplifier, result) : result;
}

static void expand_return(Simplifier *simplifier, Instr *old) {
    Expansion *expansion = &simplifier->expansion;
    Instr *value = old->count ? copy_of(old->operands[0]) : NULL;
    if (!expansion->scope) {
        expansion->result = value;
        return;
    }
    if (value) store(simplifier, expansion->result, value, 0);
    build_jump(&simplifier->rewriter.builder, OP_BREAK, expansion->scope);
    simplifier->jumps++;
}

static Instr *simplify_call(Simplifier *simplifier, Instr *old) {
    Function *callee = simplified(simplifier->rewriter.lowering, old->callee);
    if (should_expand(simplifier, callee, old)) return expand_call(simplifier, callee, old);
    Instr model = model_of(&simplifier->rewriter, old);
    for (unsigned k = 0; k < model.count; k++)
        if (model.operands[k]->space) note_read(model.operands[k]);
    model.callee = callee;
    forget_writes(simplifier, old, NULL);
    return build(&simplifier->rewriter.builder, model);
}

/* ---- Choices ---- */

/* A choice whose arms make calls is a branch. Once the calls are expanded, it may turn out short
 * enough to be a selection. Later that would be unsafe, as proofs lean on the condition. */
static Instr *simplify_branch(Simplifier *simplifier, Instr *old) {
    Builder *builder = &simplifier->rewriter.builder;
    unsigned expansions = simplifier->expansions;
    Instr *branch = copy_instr(&simplifier->rewriter, old);
    if (!branch || expansions == simplifier->expansions) return branch;
    Instr *stores[] = {branch->blocks[THEN].last, branch->blocks[ELSE_BLOCK].last};
    for (unsigned k = 0; k < 2; k++)
        if (!stores[k] || stores[k]->op != OP_STORE ||
            !is_private_variable(stores[k]->operands[0]) ||
            stores[k]->operands[0] != stores[0]->operands[0])
            return branch;

    for (unsigned k = 0; k < 2; k++) block_remove(stores[k]);
    if (!can_run_early(&branch->blocks[THEN]) || !can_run_early(&branch->blocks[ELSE_BLOCK])) {
        for (unsigned k = 0; k < 2; k++) block_insert(&branch->blocks[k], NULL, stores[k]);
        return branch;
    }
    for (unsigned k = 0; k < 2; k++) block_move(branch->blocks[k].first, branch->parent, branch);
    block_remove(branch);
    note_read(stores[0]->operands[0]);
    Instr *chosen =
        BUILD(builder, SELECT, branch->operands[0], stores[0]->operands[1], stores[1]->operands[1]);
    store(simplifier, stores[0]->operands[0], chosen, 0);
    return NULL;
}

/* ---- Loops ---- */

static bool can_expand_loop(const Instr *loop) {
    return (loop->flags & EXPAND) &&
           !(block_effects(&loop->blocks[HEADER]) & (OBSERVABLE | LOOPS)) &&
           !((block_effects(&loop->blocks[BODY]) | block_effects(&loop->blocks[STEP])) & JUMPS);
}

static Instr *simplify_loop(Simplifier *simplifier, Instr *loop) {
    Rewriter *rewriter = &simplifier->rewriter;
    Instr *test = loop->blocks[HEADER].last;
    for (unsigned turns = can_expand_loop(loop) ? MOST_TURNS : 0; turns; turns--) {
        copy_block(rewriter, &loop->blocks[HEADER]);
        block_remove(test->copy);
        const Instr *condition = copy_of(test->operands[0]);
        if (!is_constant(condition)) break;
        if (!condition->scalar.integer) return NULL;
        copy_block(rewriter, &loop->blocks[BODY]);
        copy_block(rewriter, &loop->blocks[STEP]);
    }
    for (unsigned k = 0; k < block_count(loop); k++)
        FOR_EACH (instr, &loop->blocks[k]) forget_writes(simplifier, instr, loop);
    Instr *new = copy_instr(rewriter, loop);
    const Block *header = &new->blocks[HEADER];
    if (is_integer_constant(header->last->operands[0], false) &&
        !(block_effects(header) & OBSERVABLE))
        block_remove(new);
    return new;
}

/* ---- The pass ---- */

static Instr *simplify_instr(Simplifier *simplifier, Instr *old) {
    Rewriter *rewriter = &simplifier->rewriter;
    Context *context = rewriter->builder.context;
    const Kernel *kernel = rewriter->lowering->kernel;
    switch (old->op) {
    case OP_LOAD: {
        Instr *value = load(simplifier, copy_of(old->operands[0]));
        if (value->op == OP_LOAD && value->operands[0] == copy_of(old->operands[0]))
            value->flags |= old->flags;
        return value;
    }
    case OP_STORE:
        store(simplifier, copy_of(old->operands[0]), copy_of(old->operands[1]), old->flags);
        return NULL;
    case OP_VARIABLE:
        if (old->space != SPACE_SHARED || !simplifier->expansion.is_library) break;
        return scratch_like(simplifier, old);
    case OP_CALL: return simplify_call(simplifier, old);
    case OP_IF: return simplify_branch(simplifier, old);
    case OP_LOOP: return simplify_loop(simplifier, old);
    case OP_RETURN:
        if (!simplifier->expansion.is_active) break;
        expand_return(simplifier, old);
        return NULL;
    case OP_RARE:
        if (context->options.math == MATH_FAST) return constant_bool(context, false);
        break;
    case OP_GROUP_SIZE:
        if (kernel) return constant_integer(context, old->type, kernel->group_size);
        break;
    default: break;
    }
    simplifier->jumps += (op_info[old->op].effects & JUMPS) != 0;
    forget_writes(simplifier, old, NULL);
    if (old->blocks) return copy_instr(rewriter, old);
    Instr model = model_of(rewriter, old);
    model.is_declared &= !simplifier->expansion.is_library;
    return build(&rewriter->builder, model);
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    Simplifier *simplifier = (Simplifier *)rewriter;
    Instr *new = simplify_instr(simplifier, old);
    if (new && old->name && !new->space)
        give_name(rewriter->builder.context->arena, new, old->name,
                  old->is_declared && !simplifier->expansion.is_library);
    return new;
}

Function *simplify(const Lowering *lowering, Function *function) {
    Simplifier simplifier = {.optimises = !lowering->context->options.unoptimised,
                             .known.memory = arena_part(lowering->context->arena)};
    start_rewrite(&simplifier.rewriter, lowering, function, replace);
    simplifier.rewriter.builder.known = &simplifier.known;
    Function *result = copy_body(&simplifier.rewriter, function);
    arena_give_back(simplifier.known.memory);
    remove_dead_code(result);
    tidy_structure(result);
    summarise(result);
    return result;
}
