/* Removes what no output depends on, including variables that are written but never read.
 *
 * Some instructions matter only if another does: a store if its variable is read, a jump or a test
 * if its loop stays. Each waits in a list that starts at the other's `copy`. The same note links
 * the live instructions whose operands are yet to be marked. */
#include "passes/passes.h"

enum { DEAD, LIVE };

/* What `instr` waits for, or null. */
static Instr *master_of(const Instr *instr) {
    switch (instr->op) {
    case OP_STORE:
    case OP_CLEAR: {
        Instr *root = root_of(instr->operands[0]);
        bool declares_shared = instr->op == OP_CLEAR && root->space == SPACE_SHARED;
        return root->op == OP_VARIABLE && !declares_shared ? root : NULL;
    }
    case OP_BREAK:
    case OP_CONTINUE: return instr->target->op == OP_ITEMS ? NULL : instr->target;
    case OP_WHILE: return instr->parent->owner;
    default: return NULL;
    }
}

static void push(Instr **list, Instr *instr) {
    instr->copy = *list;
    *list = instr;
}

/* With the constructs around it. */
static void mark_live(Instr **unfinished, Instr *instr) {
    for (; instr && instr->parent && instr->mark == DEAD; instr = instr->parent->owner) {
        instr->mark = LIVE;
        while (instr->copy) {
            Instr *waiting = instr->copy;
            instr->copy = waiting->copy;
            waiting->mark = LIVE;
            push(unfinished, waiting);
        }
        push(unfinished, instr);
    }
}

static void sweep(Block *block) {
    FOR_INSTRS (instr, block) {
        if (instr->mark == DEAD) block_remove(instr);
        for (unsigned k = 0; k < block_count(instr); k++) sweep(&instr->blocks[k]);
    }
}

void remove_dead_code(Function *function) {
    Instr *unfinished = NULL;
    FOR_EACH (instr, &function->body) {
        instr->mark = DEAD;
        instr->copy = NULL;
        Instr *master = master_of(instr);
        if (master && master->mark == DEAD)
            push(&master->copy, instr);
        else if (master || instr->op == OP_ITEMS || (effects_of(instr) & OBSERVABLE))
            mark_live(&unfinished, instr);
    }
    while (unfinished) {
        Instr *instr = unfinished;
        unfinished = instr->copy;
        mark_live(&unfinished, instr->parent->owner);
        for (unsigned k = 0; k < instr->count; k++) mark_live(&unfinished, instr->operands[k]);
    }
    sweep(&function->body);
}
