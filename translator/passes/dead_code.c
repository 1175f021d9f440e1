/* Removes what no output depends on, including variables that are written but never read. */
#include "passes/passes.h"

enum { DEAD, LIVE };

static bool is_live(const Instr *instr) {
    return instr->mark == LIVE;
}

static bool is_needed(const Instr *instr) {
    switch (instr->op) {
    case OP_STORE:
    case OP_CLEAR: {
        const Instr *root = root_of(instr->operands[0]);
        bool declares_shared = instr->op == OP_CLEAR && root->space == SPACE_SHARED;
        return root->op != OP_VARIABLE || declares_shared || is_live(root);
    }
    case OP_BREAK:
    case OP_CONTINUE: return is_live(instr->target);
    case OP_WHILE: return is_live(instr->parent->owner);
    case OP_ITEMS: return true;
    default: return effects_of(instr) & OBSERVABLE;
    }
}

/* Goes backwards, so that one round settles all but what loops and jumps carry round. */
static bool mark_block(Block *block) {
    bool has_changed = false;
    for (Instr *instr = block->last; instr; instr = instr->previous) {
        for (unsigned k = block_count(instr); k-- > 0;)
            has_changed |= mark_block(&instr->blocks[k]);
        if (!is_live(instr) && !is_needed(instr)) continue;
        has_changed |= !instr->uses;
        instr->mark = LIVE;
        instr->uses = 1; /* it has been dealt with */
        if (block->owner) block->owner->mark = LIVE;
        for (unsigned k = 0; k < instr->count; k++) instr->operands[k]->mark = LIVE;
    }
    return has_changed;
}

static void sweep(Block *block) {
    FOR_INSTRS (instr, block) {
        if (!is_live(instr)) block_remove(instr);
        for (unsigned k = 0; k < block_count(instr); k++) sweep(&instr->blocks[k]);
    }
}

void remove_dead_code(Function *function) {
    FOR_EACH (instr, &function->body) instr->mark = instr->uses = DEAD;
    while (mark_block(&function->body)) continue;
    sweep(&function->body);
}
