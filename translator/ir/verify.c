/* Checks that a function is well formed, so that a broken pass is an error and not wrong code. */
#include "ir/ir.h"

typedef struct {
    Context *context;
    const Function *function;
    const char *pass;
} Verifier;

enum { UNSEEN, SEEN }; /* in `mark`; a parameter's is its place */

static bool is_visible(const Verifier *verifier, const Instr *value) {
    if (value->op != OP_PARAMETER)
        return !value->parent || (value->mark == SEEN && value->parent->is_open);
    const Function *function = verifier->function;
    return value->mark < function->parameters.count &&
           function->parameters.items[value->mark] == value;
}

static bool arguments_match(const Instr *call) {
    if (call->count != call->callee->parameters.count) return false;
    for (unsigned k = 0; k < call->count; k++) {
        const Instr *given = call->operands[k], *wanted = call->callee->parameters.items[k];
        const Type *type = given->type->rank ? given->type->element : given->type;
        if (type != wanted->type || given->space != wanted->space) return false;
    }
    return true;
}

static bool types_match(const Verifier *verifier, const Instr *instr) {
    Instr *const *operands = instr->operands;
    if (instr->count && !type_is(operands[0]->type, op_info[instr->op].types)) return false;
    switch (instr->op) {
    case OP_CALL: return arguments_match(instr);
    case OP_SELECT: return operands[1]->type == instr->type && operands[2]->type == instr->type;
    case OP_LOAD: return operands[0]->space && operands[0]->type == instr->type;
    case OP_STORE:
    case OP_COMBINE: return operands[0]->space && operands[0]->type == operands[1]->type;
    case OP_ELEMENT: return operands[0]->space && type_is(operands[1]->type, WORDS);
    case OP_RETURN:
        return verifier->function->result == (instr->count ? operands[0]->type : TYPE(VOID));
    case OP_MAKE:
        for (unsigned k = 0; k < instr->count; k++)
            if (operands[k]->type != part_type(instr->type, k)) return false;
        return instr->count == instr->type->count;
    default: break;
    }
    for (unsigned k = 1; k < instr->count && op_info[instr->op].result != GIVES_OTHER; k++)
        if (operands[k]->type != operands[0]->type || operands[k]->space) return false;
    return op_info[instr->op].result != GIVES_SAME || instr->type == operands[0]->type;
}

static const char *problem_with(const Verifier *verifier, const Instr *instr) {
    int arity = op_info[instr->op].arity;
    if (arity >= 0 && instr->count != (unsigned)arity) return "has the wrong number of operands";
    for (unsigned k = 0; k < instr->count; k++)
        if (!is_visible(verifier, instr->operands[k])) return "uses a value that is out of scope";
    if (!types_match(verifier, instr)) return "has operands of the wrong type";
    if ((instr->op == OP_BREAK || instr->op == OP_CONTINUE) && !is_inside(instr, instr->target))
        return "is outside its target";
    const Instr *test = instr->op == OP_LOOP ? instr->blocks[HEADER].last : NULL;
    return instr->op == OP_LOOP && (!test || test->op != OP_WHILE) ? "has no test" : NULL;
}

static void verify_block(const Verifier *verifier, Block *block) {
    block->is_open = true;
    FOR_INSTRS (instr, block) {
        const char *problem = instr->parent == block ? problem_with(verifier, instr) : "is astray";
        if (problem)
            fatal_at(verifier->context, instr->span,
                     "after '%s', '%s' in '%s' %s; this is a bug in KDSL", verifier->pass,
                     op_info[instr->op].name, verifier->function->name, problem);
        for (unsigned k = 0; k < block_count(instr); k++) {
            verify_block(verifier, &instr->blocks[k]);
            /* What a loop's header computes is visible in its body and its step. */
            instr->blocks[k].is_open = instr->op == OP_LOOP && k == HEADER;
        }
        if (instr->op == OP_LOOP) instr->blocks[HEADER].is_open = false;
        instr->mark = SEEN;
    }
    block->is_open = false;
}

void verify_function(Context *context, Function *function, const char *pass) {
    FOR_EACH (instr, &function->body) instr->mark = UNSEEN;
    for (size_t k = 0; k < function->parameters.count; k++)
        function->parameters.items[k]->mark = (unsigned)k;
    verify_block(&(Verifier){context, function, pass}, &function->body);
}
