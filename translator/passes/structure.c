/* Puts code in the shape that a person would write: `else` in place of a jump, and each variable
 * declared where it is first used. */
#include "passes/passes.h"

enum { MOST_ELSES = 24 }; /* past this, a jump reads better than more nesting */

static bool ends_with_exit(const Block *block, const Instr *scope) {
    const Instr *last = block->last;
    if (last && last->op == OP_IF)
        return ends_with_exit(&last->blocks[THEN], scope) &&
               ends_with_exit(&last->blocks[ELSE_BLOCK], scope);
    return last && last->op == OP_BREAK && last->target == scope;
}

/* The end of `block` is also the end of `scope`. */
static void remove_exits(Block *block, const Instr *scope, unsigned depth) {
    for (Instr *instr = block->first; instr && depth < MOST_ELSES; instr = instr->next) {
        if (instr->op != OP_IF) continue;
        for (unsigned k = 0; k < 2 && instr->next; k++)
            if (ends_with_exit(&instr->blocks[k], scope) && block_continues(&instr->blocks[!k]))
                block_move(instr->next, &instr->blocks[!k], NULL);
    }
    Instr *last = block->last;
    if (last && last->op == OP_BREAK && last->target == scope) {
        block_remove(last);
        remove_exits(block, scope, depth);
    } else if (last && last->op == OP_IF) {
        for (unsigned k = 0; k < 2; k++) remove_exits(&last->blocks[k], scope, depth + 1);
    }
}

static void dissolve_scopes(Block *block) {
    FOR_INSTRS (instr, block) {
        for (unsigned k = 0; k < block_count(instr); k++) dissolve_scopes(&instr->blocks[k]);
        if (instr->op != OP_SCOPE) continue;
        remove_exits(instr->blocks, instr, 0);
        if (is_jumped_to(instr, OP_BREAK)) continue;
        block_move(instr->blocks->first, block, instr);
        block_remove(instr);
    }
}

static void sink_variables(Function *function) {
    FOR_EACH (instr, &function->body) {
        instr->mark = false;
        for (unsigned k = 0; k < instr->count; k++) {
            Instr *variable = instr->operands[k], *statement = instr;
            if (variable->op != OP_VARIABLE || variable->mark) continue;
            /* An array stays where it is, but a clear is its initialiser, and must come next. */
            if (variable->type->rank && instr->op != OP_CLEAR) continue;
            while (statement->parent != variable->parent) statement = statement->parent->owner;
            block_remove(variable);
            block_insert(statement->parent, statement, variable);
            variable->mark = true;
        }
    }
}

void tidy_structure(Function *function) {
    dissolve_scopes(&function->body);
    sink_variables(function);
}
