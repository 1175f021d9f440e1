/* Finds where the threads of a group that run are simply the first so many. A CPU then needs no
 * mask, and sees that `for (k = t; k < n; k += G)` goes through memory in order. */
#include "passes/cpu/cpu.h"

typedef struct {
    Rewriter rewriter;
    uint32_t block_size;
} Finder;

Block *enter_first_threads(Builder *builder, Instr *count, unsigned flags) {
    Block *outer = builder->block;
    Instr *thread = build(builder, (Instr){.op = OP_THREAD});
    Instr *runs = BUILD(builder, LESS, thread, build_convert(builder, TYPE(INT), count));
    builder->block =
        build(builder, (Instr){.op = OP_IF, .flags = IS_UNIFORM | flags, OPERANDS(runs)})->blocks;
    return outer;
}

/* Copies `block` for the threads below `end - start`, which is positive. */
static void copy_for_first(Finder *finder, const Block *block, Instr *start, Instr *end,
                           Instr *counter) {
    Builder *builder = &finder->rewriter.builder;
    Instr *limit = build_convert(builder, TYPE(ULONG), end);
    Instr *left = BUILD(builder, SUBTRACT, limit, build_convert(builder, TYPE(ULONG), start));
    Instr *all = constant_integer(builder->context, TYPE(ULONG), finder->block_size);
    Block *outer = enter_first_threads(builder, BUILD(builder, MIN, left, all), 0);
    if (counter) {
        Instr *thread = build(builder, (Instr){.op = OP_THREAD, .type = start->type});
        counter->copy = build_binary(builder, OP_ADD, NO_WRAP, start, thread);
    }
    copy_block(&finder->rewriter, block);
    if (counter) counter->copy = start;
    builder->block = outer;
}

static bool is_thread(const Instr *value) {
    return value->op == OP_THREAD || (value->op == OP_CONVERT && type_is(value->type, WORDS) &&
                                      is_thread(value->operands[0]));
}

/* The uniform value that is added to the thread's number to give `value`, or null. */
static Instr *base_of(Context *context, const Instr *value) {
    if (is_thread(value)) return constant_zero(context, value->type);
    for (unsigned k = 0; value->op == OP_ADD && (value->flags & NO_WRAP) && k < 2; k++)
        if (is_thread(value->operands[k]) && !is_divergent(value->operands[!k]))
            return value->operands[!k];
    return NULL;
}

static bool is_never_left(const Block *block) {
    FOR_EACH (instr, block)
        if ((effects_of(instr) & JUMPS) && (!instr->target || instr->target == block->owner ||
                                            !is_inside(instr->target, block->owner)))
            return false;
    return true;
}

/* ---- Finding ---- */

/* The store that starts the counter, if this is `for (k = base + t; k < end; k += step)`. */
static Instr *start_of_strided(Context *context, const Instr *loop) {
    const Instr *test = loop->blocks[HEADER].last->operands[0], *step = loop->blocks[STEP].first;
    if (test->op != OP_LESS || is_divergent(test->operands[1]) || !step) return NULL;
    const Instr *counter = test->operands[0], *store = step->next;
    if (counter->op != OP_LOAD || counter->parent != &loop->blocks[HEADER] || step->op != OP_ADD ||
        !(step->flags & NO_WRAP) || step->operands[0] != counter ||
        !is_constant(step->operands[1]) || step->operands[1]->scalar.integer <= 0 || !store ||
        store->next || store->op != OP_STORE || store->operands[1] != step)
        return NULL;
    const Instr *variable = counter->operands[0];
    if (!is_private_variable(variable) || store->operands[0] != variable || variable->uses != 3 ||
        test->uses != 1 || !is_never_left(&loop->blocks[BODY]))
        return NULL;
    for (const Instr *instr = loop->blocks[HEADER].first; instr->next; instr = instr->next)
        if (instr != counter && instr != test && (effects_of(instr) || is_divergent(instr)))
            return NULL;
    Instr *start = loop->previous;
    while (start && !effects_of(start)) start = start->previous;
    return start && start->op == OP_STORE && start->operands[0] == variable &&
                   base_of(context, start->operands[1])
               ? start
               : NULL;
}

/* `if (t < end)` or `if (t == 0)`, where that does not cut a stretch short. */
static bool is_for_first_threads(const Instr *branch) {
    const Instr *test = branch->operands[0];
    if ((branch->flags & IS_UNIFORM) || (test->op != OP_LESS && test->op != OP_EQUAL)) return false;
    return is_thread(test->operands[0]) && !is_divergent(test->operands[1]) &&
           (test->op == OP_LESS || is_integer_constant(test->operands[1], 0)) &&
           (!branch->next || branch->next->op == OP_BARRIER) && !branch->blocks[ELSE_BLOCK].first &&
           is_never_left(&branch->blocks[THEN]);
}

/* Sets the `id` of each instruction that is to change, and says if there is any. */
static bool choose(Context *context, Function *function) {
    bool has_chosen = false;
    FOR_EACH (instr, &function->body) {
        Instr *start = NULL;
        if (instr->op == OP_LOOP && is_reached_by_all(instr))
            start = start_of_strided(context, instr);
        if (start) start->id = true;
        instr->id = start ||
                    (instr->op == OP_IF && is_reached_by_all(instr) && is_for_first_threads(instr));
        has_chosen |= instr->id;
    }
    return has_chosen;
}

/* ---- Rewriting ---- */

/* The counter becomes the first thread's. */
static void copy_strided_loop(Finder *finder, Instr *old) {
    Builder *builder = &finder->rewriter.builder;
    const Instr *test = old->blocks[HEADER].last->operands[0];
    Instr *loop = old->copy = build(builder, model_of(&finder->rewriter, old));
    Block *outer = builder->block;
    builder->block = &loop->blocks[HEADER];
    copy_block(&finder->rewriter, &old->blocks[HEADER]);
    builder->block = &loop->blocks[BODY];
    copy_for_first(finder, &old->blocks[BODY], copy_of(test->operands[0]),
                   copy_of(test->operands[1]), test->operands[0]);
    builder->block = &loop->blocks[STEP];
    copy_block(&finder->rewriter, &old->blocks[STEP]);
    builder->block = outer;
}

static void copy_branch(Finder *finder, const Instr *old) {
    Builder *builder = &finder->rewriter.builder;
    const Instr *test = old->operands[0];
    const Type *type = test->operands[1]->type;
    Instr *zero = constant_zero(builder->context, type);
    Instr *end = test->op == OP_LESS ? copy_of(test->operands[1])
                                     : constant_integer(builder->context, type, 1);
    Instr *has_any = BUILD(builder, LESS, zero, end);
    if (is_integer_constant(has_any, false)) return;
    Block *outer = builder->block;
    if (!is_constant(has_any)) builder->block = BUILD(builder, IF, has_any)->blocks;
    copy_for_first(finder, &old->blocks[THEN], zero, end, NULL);
    builder->block = outer;
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    if (!old->id) return copy_instr(rewriter, old);
    if (old->op == OP_LOOP)
        copy_strided_loop((Finder *)rewriter, old);
    else if (old->op == OP_IF)
        copy_branch((Finder *)rewriter, old);
    else
        BUILD(&rewriter->builder, STORE, copy_of(old->operands[0]),
              copy_of(base_of(rewriter->builder.context, old->operands[1])));
    return NULL;
}

Function *find_first_threads(const Lowering *lowering, Function *function, uint32_t block_size) {
    find_divergence(lowering, function, 0);
    count_uses(function);
    if (!choose(lowering->context, function)) return function;
    Finder finder = {.block_size = block_size};
    start_rewrite(&finder.rewriter, lowering, function, replace);
    return finish_rewrite(&finder.rewriter, function);
}
