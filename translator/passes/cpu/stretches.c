/* Decides where the code of a block's threads is cut, and what must be kept across the cuts. */
#include "passes/cpu/serialise.h"

enum { MOST_RECOMPUTED = 16 }; /* operations; `uses` counts them */

bool is_cold(const Instr *branch) {
    if (branch->op != OP_IF || !(branch->mark & DIVERGES)) return false;
    const Instr *first = branch->blocks[THEN].first;
    while (first && first->op != OP_FAULT) first = first->next;
    return (first || is_guard(branch->operands[0], true)) &&
           !(block_effects(&branch->blocks[THEN]) & COLLECTIVE);
}

bool is_uncut(const Instr *branch, unsigned side) {
    return side == THEN && ((branch->flags & ONE_BY_ONE) || is_cold(branch));
}

static bool holds_cut(const Block *block) {
    FOR_EACH (instr, block)
        if (instr->op == OP_LOOP || instr->op == OP_BARRIER || is_cold(instr)) return true;
    return false;
}

static bool is_cut(const Instr *instr) {
    if (instr->op == OP_IF && (instr->mark & DIVERGES))
        return is_cold(instr) || holds_cut(&instr->blocks[THEN]) ||
               holds_cut(&instr->blocks[ELSE_BLOCK]);
    if (instr->op == OP_STORE || instr->op == OP_CLEAR)
        return root_of(instr->operands[0])->mark & ONCE;
    if (effects_of(instr) & JUMPS) return !(instr->mark & DIVERGES);
    return instr->blocks || instr->op == OP_BARRIER || instr->op == OP_WHILE;
}

static bool is_done_once(const Instr *instr) {
    if (instr->op == OP_VARIABLE) return instr->space == SPACE_PRIVATE && !(instr->mark & DIVERGES);
    return !instr->space && !instr->blocks && !(instr->mark & DIVERGES) &&
           !(effects_of(instr) & OBSERVABLE);
}

static bool loses_threads_by(const Instr *instr) {
    return (effects_of(instr) & JUMPS) && (instr->mark & DIVERGES);
}

bool loses_threads(const Instr *instr) {
    for (unsigned k = 0; k < block_count(instr); k++)
        FOR_EACH (inner, &instr->blocks[k])
            if (loses_threads_by(inner) && !is_inside(inner->target, instr)) return true;
    return loses_threads_by(instr);
}

/* Whether it may be safe only for threads that get this far, as `x[k]` is after
 * `if (t + k >= n) break`. */
static bool needs_a_thread(const Instr *instr) {
    if (instr->op == OP_LOAD) return instr->operands[0]->op != OP_VARIABLE;
    if (instr->op == OP_CALL) return effects_of(instr) & LOOPS;
    return is_division(instr->op) && type_is(instr->type, WORDS) &&
           !is_constant(instr->operands[1]);
}

/* A reference cannot be kept, and an index that is computed again is seen to be contiguous. */
static bool is_recomputed(Instr *instr) {
    instr->uses = 1;
    if (instr->op == OP_VARIABLE) return false;
    if (instr->space || instr->op == OP_THREAD || instr->op == OP_MAKE) return true;
    if (effects_of(instr) || instr->op == OP_CALL || !type_is(instr->type, INTEGERS)) return false;
    if (is_division(instr->op) && !is_constant(instr->operands[1])) return false;
    for (unsigned k = 0; k < instr->count; k++) {
        const Instr *operand = instr->operands[k];
        if (!operand->parent || (operand->mark & ONCE)) continue;
        if (!(operand->mark & RECOMPUTED) || operand->op == OP_MAKE) return false;
        instr->uses += operand->uses;
    }
    return instr->uses <= MOST_RECOMPUTED;
}

static bool reloads(const Lowering *lowering, const Instr *instr) {
    if (instr->op == OP_EXTRACT)
        return instr->operands[0]->parent && (instr->operands[0]->mark & RELOADS);
    return instr->op == OP_LOAD && lowering->is_fast && instr->operands[0]->space == SPACE_GLOBAL &&
           (root_of(instr->operands[0])->flags & READ_ONLY);
}

static void keep(Instr *value, bool is_for_cold) {
    unsigned how = is_for_cold && (value->mark & (RECOMPUTED | RELOADS)) ? NEEDED_COLD : KEPT;
    if (!value->parent || (value->mark & (ONCE | KEPT | how))) return;
    value->mark |= how;
    for (unsigned k = 0; (value->mark & RECOMPUTED || how == NEEDED_COLD) && k < value->count; k++)
        keep(value->operands[k], how == NEEDED_COLD);
}

static void note_uses(Instr *instr, bool is_vectorised) {
    for (unsigned k = 0; k < instr->count; k++) {
        Instr *operand = instr->operands[k], *root = operand->space ? root_of(operand) : NULL;
        if (operand->id != instr->id || (instr->mark & CUTS)) keep(operand, !is_vectorised);
        if (!root || !is_private_variable(root)) continue;
        /* This will not be in registers, and the lanes of a vector would share its memory. */
        if (is_vectorised && instr->op == OP_ELEMENT && !is_constant(instr->operands[1]))
            keep(root, false);
        if (instr->op == OP_CALL ||
            ((root->type->rank ? root->type->element : root->type)->contents & ARRAYS))
            root->mark |= ADDRESSED;
    }
}

/* Where a block's instructions run: between stretches unless put in one, or inside one. */
typedef enum { OUTSIDE, IN_VECTORISED, IN_UNCUT } Level;

static void visit_block(const Lowering *lowering, Block *block, Level level, unsigned *stretch) {
    bool is_outer = level == OUTSIDE, may_be_empty = false;
    FOR_INSTRS (instr, block) {
        if (is_outer && is_cut(instr))
            instr->mark |= CUTS;
        else if (is_outer && is_done_once(instr))
            instr->mark |= ONCE | (may_be_empty && needs_a_thread(instr) ? CUTS : 0);
        else if (is_recomputed(instr))
            instr->mark |= RECOMPUTED;
        else if (reloads(lowering, instr))
            instr->mark |= RELOADS;
        instr->id = *stretch;
        note_uses(instr, level != IN_UNCUT);

        bool cuts = instr->mark & CUTS;
        may_be_empty = is_outer && !cuts && (may_be_empty || loses_threads(instr));
        for (unsigned k = 0; k < block_count(instr); k++) {
            *stretch += cuts;
            Level inner = !is_outer            ? level
                          : !cuts              ? IN_VECTORISED
                          : is_uncut(instr, k) ? IN_UNCUT
                                               : OUTSIDE;
            visit_block(lowering, &instr->blocks[k], inner, stretch);
        }
        *stretch += cuts;
    }
}

void find_stretches(const Lowering *lowering, Function *function) {
    find_divergence(lowering, function, 0);
    visit_block(lowering, &function->body, OUTSIDE, &(unsigned){0});
}
