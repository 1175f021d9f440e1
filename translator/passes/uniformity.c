/* Finds what may differ between the items of a group, and so which barriers could be missed. */
#include <limits.h>

#include "passes/passes.h"

/* In `mark`. A variable's says what it holds now, and a loop's whether items may leave it apart.
 * An instruction's `copy` is why only some items reach it; a variable that all of those write alike
 * is uniform among them. Its `uses` says that it has made a variable, or itself if it is a loop,
 * diverge. */
enum { UNIFORM, DIVERGENT };

typedef struct {
    const Lowering *lowering;
    bool is_checking;       /* the program, and not finding what a block can compute once */
    unsigned changed_depth; /* of the outermost thing that has newly been found to diverge */
    unsigned first_axis;
} Analysis;

/* Why only some items may be at some point: a branch, a loop's test or a jump, and how far out it
 * matters. It is never a branch's condition, which two branches can share. */
typedef struct {
    const Instr *cause;
    unsigned depth; /* of the outermost construct that a divergent jump goes to */
} Divergence;

bool is_divergent(const Instr *instr) {
    return instr->parent && (instr->mark & DIVERGENT);
}

bool is_reached_by_all(const Instr *instr) {
    return !instr->copy;
}

static void diverge(Analysis *analysis, Instr *instr) {
    if (instr->mark != DIVERGENT && instr->id < analysis->changed_depth)
        analysis->changed_depth = instr->id;
    instr->mark = DIVERGENT;
}

/* For a reference: whether it, or what it points to, may differ. */
static bool operand_differs(Instr *operand) {
    for (; operand->op == OP_ELEMENT || operand->op == OP_MEMBER; operand = operand->operands[0])
        if (is_divergent(operand)) return true;
    bool others_write_it = operand->space == SPACE_SHARED ||
                           (operand->space == SPACE_GLOBAL && !(operand->flags & READ_ONLY));
    return others_write_it || is_divergent(operand);
}

static bool is_one_place(const Instr *reference) {
    for (; reference->op == OP_ELEMENT || reference->op == OP_MEMBER;
         reference = reference->operands[0])
        if (is_divergent(reference)) return false;
    return true;
}

/* If nothing has been written since a barrier, all who read one place read the same. */
static void visit_value(Analysis *analysis, Instr *instr, const Instr *cause,
                        bool follows_barrier) {
    bool differs = effects_of(instr) & VARIES;
    bool is_address = instr->op == OP_ELEMENT || instr->op == OP_MEMBER;
    for (unsigned k = is_address; k < instr->count; k++)
        differs |= operand_differs(instr->operands[k]);
    if (!analysis->is_checking && instr->op == OP_CALL)
        differs |= (effects_of(instr) & (READS | OBSERVABLE)) != 0;
    /* Where arrays may overlap, a load must stay behind the item's own stores. */
    if (!analysis->is_checking && !analysis->lowering->is_fast && instr->op == OP_LOAD)
        differs |= instr->operands[0]->space == SPACE_GLOBAL;
    if (!analysis->is_checking && instr->op == OP_LOAD && instr->operands[0]->space == SPACE_SHARED)
        differs = !is_one_place(instr->operands[0]) || !follows_barrier;
    if (!analysis->is_checking && instr->op == OP_INDEX)
        differs = instr->index >= analysis->first_axis;
    if (instr->op == OP_GROUP) differs = !(instr->flags & IS_UNIFORM);
    if (differs || (cause && instr->op == OP_CHECK)) diverge(analysis, instr);

    for (unsigned k = 0; k < instr->count; k++) {
        Instr *root = writes_operand(instr, k) ? root_of(instr->operands[k]) : NULL;
        if (!root || !is_private_variable(root)) continue;
        bool starts_afresh = analysis->is_checking && instr->op == OP_STORE &&
                             instr->operands[0] == root && instr->parent == root->parent;
        bool is_partial = cause != root->copy;
        if (starts_afresh)
            root->mark = is_partial || is_divergent(instr->operands[1]);
        else if (differs || is_partial)
            diverge(analysis, root), instr->uses = true;
    }
}

static void check_collective(const Analysis *analysis, const Instr *instr, const Instr *cause) {
    Context *context = analysis->lowering->context;
    bool declares = instr->op == OP_CLEAR && instr->operands[0]->space == SPACE_SHARED;
    if (!declares && !(effects_of(instr) & COLLECTIVE)) return;
    const char *what = declares                  ? "a shared variable"
                       : instr->op == OP_BARRIER ? "a barrier"
                                                 : "a group function";
    if (!analysis->lowering->kernel->group_size) {
        error_at(context, instr->span, "%s needs a kernel with a group", what);
        suggest(context, "give '%s' a clause such as 'group (t < 256)'",
                analysis->lowering->kernel->function->name);
    } else if (cause) {
        error_at(
            context, instr->span,
            "%s must be under uniform control, but some items of the group may not reach this one",
            what);
        note_at(context, (cause->op == OP_IF ? cause->operands[0] : cause)->span, "%s",
                op_info[cause->op].effects & JUMPS ? "some items may leave here"
                                                   : "this can differ between them");
    }
}

static Divergence outermost(Divergence a, Divergence b) {
    return b.depth < a.depth ? b : a;
}

static Divergence visit_block(Analysis *analysis, Block *block, const Instr *cause, unsigned depth);

/* ---- Loops. Two shortcuts keep their turns few. ---- */

/* Whether `value` will be found to differ on the next turn of the loop at `depth`. */
static bool will_differ(const Instr *value, unsigned depth, int *budget) {
    if (is_divergent(value)) return true;
    if (--*budget < 0 || !value->parent || value->id <= depth) return false;
    if (value->op == OP_LOAD) {
        const Instr *root = root_of(value->operands[0]);
        return root->id <= depth && is_divergent(root);
    }
    for (unsigned k = 0; k < value->count && !effects_of(value); k++)
        if (!value->operands[k]->space && will_differ(value->operands[k], depth, budget))
            return true;
    return false;
}

/* In a delay line, `a = b; b = c; …`, a turn would carry divergence back by only one variable. */
static void spread_backwards(Analysis *analysis, const Block *block, unsigned depth) {
    for (const Instr *instr = block->last; instr; instr = instr->previous) {
        for (unsigned k = block_count(instr); k-- > 0;)
            spread_backwards(analysis, &instr->blocks[k], depth);
        Instr *root = instr->op == OP_STORE ? root_of(instr->operands[0]) : NULL;
        if (root && is_private_variable(root) && root->id <= depth &&
            will_differ(instr->operands[1], depth, &(int){32}))
            diverge(analysis, root);
    }
}

/* Finding all this again at each visit would double the turns with each level of nesting. */
static void recall_last_visit(Analysis *analysis, const Instr *loop) {
    for (unsigned k = 0; k < block_count(loop); k++)
        FOR_EACH (instr, &loop->blocks[k]) {
            Instr *root = instr->op == OP_STORE && instr->uses ? root_of(instr->operands[0]) : NULL;
            if (root && root->id <= loop->id) diverge(analysis, root);
        }
}

/* Only a variable from outside the loop carries anything into the next turn. */
static Divergence visit_loop(Analysis *analysis, Instr *loop, const Instr *cause, unsigned depth) {
    Divergence escape;
    recall_last_visit(analysis, loop);
    if (loop->uses) cause = loop->blocks[HEADER].last;
    unsigned changed_depth = analysis->changed_depth;
    for (bool repeats = true; repeats;) {
        repeats = false;
        analysis->changed_depth = UINT_MAX;
        escape = (Divergence){NULL, UINT_MAX};
        for (unsigned k = 0; k < block_count(loop); k++) {
            escape = outermost(escape, visit_block(analysis, &loop->blocks[k], cause, depth + 2));
            const Instr *test = loop->blocks[HEADER].last->operands[0];
            if (cause == loop->copy && (is_divergent(test) || escape.depth <= depth)) {
                /* The jump may already be the cause of an outer loop, and this one's must differ.
                 */
                bool blames_test = is_divergent(test) || escape.cause == cause;
                cause = blames_test ? loop->blocks[HEADER].last : escape.cause;
                loop->uses = true;
                repeats = true;
            }
        }
        repeats |= analysis->changed_depth <= depth;
        for (unsigned k = block_count(loop); repeats && k-- > 0;)
            spread_backwards(analysis, &loop->blocks[k], depth);
        if (analysis->changed_depth < changed_depth) changed_depth = analysis->changed_depth;
    }
    analysis->changed_depth = changed_depth;
    if (cause) loop->mark = DIVERGENT;
    return escape;
}

/* After a fault nothing is promised of the outputs, so that return may take every item with it. */
static Divergence visit_jump(Instr *jump, const Instr *cause) {
    const Instr *target = jump->target;
    const Instr *landing = !target                   ? NULL
                           : jump->op == OP_CONTINUE ? target->blocks[HEADER].last->copy
                                                     : target->copy;
    bool follows_fault = jump->op == OP_RETURN && jump->previous && jump->previous->op == OP_FAULT;
    if (cause == landing || follows_fault) return (Divergence){NULL, UINT_MAX};
    jump->mark = DIVERGENT;
    return (Divergence){jump, target ? target->id + (jump->op == OP_CONTINUE) : 0};
}

/* A construct at `depth` is left by its breaks; its continues count as one deeper. */
static Divergence visit_block(Analysis *analysis, Block *block, const Instr *cause,
                              unsigned depth) {
    Divergence escape = {NULL, UINT_MAX};
    bool follows_barrier = false;
    FOR_INSTRS (instr, block) {
        Divergence inner = {NULL, UINT_MAX};
        instr->id = depth;
        instr->copy = (Instr *)cause;
        if (analysis->is_checking) check_collective(analysis, instr, cause);
        if (instr->op == OP_LOOP) {
            inner = visit_loop(analysis, instr, cause, depth);
        } else if (instr->blocks) {
            bool splits = instr->op == OP_IF && is_divergent(instr->operands[0]);
            if (splits && !(instr->flags & IS_UNIFORM)) instr->mark = DIVERGENT;
            for (unsigned k = 0; k < block_count(instr); k++)
                inner = outermost(inner, visit_block(analysis, &instr->blocks[k],
                                                     splits ? instr : cause, depth + 2));
        } else if (effects_of(instr) & JUMPS) {
            inner = visit_jump(instr, cause);
        } else {
            visit_value(analysis, instr, cause, follows_barrier);
        }
        if (instr->blocks || (effects_of(instr) & WRITES))
            follows_barrier = instr->op == OP_BARRIER;
        if (inner.depth >= depth) continue;
        escape = outermost(escape, inner);
        cause = inner.cause;
    }
    return escape;
}

void check_uniformity(const Lowering *lowering, Function *function) {
    FOR_EACH (instr, &function->body) instr->mark = UNIFORM, instr->uses = false;
    visit_block(&(Analysis){lowering, true, UINT_MAX}, &function->body, NULL, 1);
}

void find_divergence(const Lowering *lowering, Function *function, unsigned first_axis) {
    FOR_EACH (instr, &function->body) instr->mark = UNIFORM, instr->uses = false;
    Analysis analysis = {lowering, false, 0, first_axis};
    while (analysis.changed_depth != UINT_MAX) {
        analysis.changed_depth = UINT_MAX;
        visit_block(&analysis, &function->body, NULL, 1);
    }
}
