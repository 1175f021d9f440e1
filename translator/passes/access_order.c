/* Finds where the order of one item's loads and stores matters, as a CPU's compiler may not keep
 * it.
 *
 * PoCL takes the arguments of a kernel never to overlap. And LLVM, told that the turns of a loop
 * are independent, also gathers the strided accesses of one turn into wide ones, moving loads up
 * and stores down past anything. */
#include "passes/serialise.h"

enum { MOST_ACCESSES = 512 };

/* ---- Between arrays ---- */

typedef struct {
    const Instr *array; /* the latest */
    bool are_several;
} Writes;

static const Instr *array_behind(const Instr *instr, unsigned k) {
    if (!effects_of(instr) || instr->operands[k]->space != SPACE_GLOBAL) return NULL;
    const Instr *root = root_of(instr->operands[k]);
    return root->flags & IS_ARRAY ? root : NULL;
}

static void note_writes(Writes *writes, const Instr *instr) {
    for (unsigned k = 0; k < instr->count; k++) {
        const Instr *array = array_behind(instr, k);
        if (!array || !writes_operand(instr, k)) continue;
        writes->are_several |= writes->array && writes->array != array;
        writes->array = array;
    }
}

bool reads_after_writing(const Function *function) {
    Writes writes = {0};
    FOR_EACH (instr, &function->body) {
        for (unsigned k = 0; instr->op == OP_LOOP && k < block_count(instr); k++)
            FOR_EACH (inner, &instr->blocks[k]) note_writes(&writes, inner);
        note_writes(&writes, instr);
        for (unsigned k = 0; writes.array && instr->op != OP_STORE && k < instr->count; k++) {
            const Instr *array = array_behind(instr, k);
            if (array && (writes.are_several || array != writes.array)) return true;
        }
    }
    return false;
}

/* ---- Within a loop over the threads ---- */

/* A place in `root`, a constant distance from element `base`. */
typedef struct {
    const Instr *root, *base;
    int64_t elements, bytes;
    bool is_store;
} Access;

static Access access_of(const Instr *instr) {
    Access access = {root_of(instr->operands[0]), .is_store = instr->op == OP_STORE};
    const Instr *place = instr->operands[0];
    for (; place->op == OP_MEMBER; place = place->operands[0])
        access.bytes += part_offset(place->operands[0]->type, place->index);
    if (place->op != OP_ELEMENT || place->operands[0] != access.root) {
        access.base = place;
        return access;
    }
    const Instr *index = place->operands[1];
    while (index->op == OP_ADD && (index->flags & NO_WRAP)) {
        unsigned side = is_constant(index->operands[1]);
        if (!is_constant(index->operands[side])) break;
        access.elements += index->operands[side]->scalar.integer;
        index = index->operands[!side];
    }
    access.base = index;
    return access;
}

/* A private array is either in registers, or has an element for each thread, side by side. */
static bool may_be_strided(const Instr *root, const Instr *loop) {
    return root->space != SPACE_PRIVATE ||
           (root->type->rank && root->type->element->count && !is_inside(root, loop));
}

static bool are_neighbours(const Access *a, const Access *b) {
    return a->root == b->root && a->base == b->base;
}

static bool may_overlap(const Lowering *lowering, const Access *a, const Access *b) {
    if (are_neighbours(a, b)) return a->elements == b->elements && a->bytes == b->bytes;
    return a->root == b->root || (lowering->may_alias && a->root->space == SPACE_GLOBAL &&
                                  b->root->space == SPACE_GLOBAL);
}

/* Whether a later access could come to run before `store`. */
static bool may_be_overtaken(const Lowering *lowering, const Access *store, const Access *end) {
    bool is_overwritten = false;
    for (const Access *later = store + 1; later < end; later++) {
        bool overlaps = may_overlap(lowering, store, later);
        if (later->is_store ? is_overwritten && are_neighbours(store, later) : overlaps)
            return true;
        is_overwritten |= overlaps;
    }
    return false;
}

bool needs_access_order(const Lowering *lowering, const Instr *loop) {
    Access accesses[MOST_ACCESSES], *end = accesses;
    FOR_EACH (instr, &loop->blocks[BODY]) {
        if (instr->op == OP_CALL && (instr->callee->private_size || (effects_of(instr) & WRITES)))
            return true; /* LLVM may expand it */
        if (instr->op != OP_LOAD && instr->op != OP_STORE) continue;
        Access access = access_of(instr);
        if (!may_be_strided(access.root, loop)) continue;
        if (end == accesses + MOST_ACCESSES) return true;
        /* An inner loop may be unrolled, and then its stores come before its loads. */
        for (const Instr *around = instr; around != loop; around = around->parent->owner)
            if (around->op == OP_LOOP && access.is_store) return true;
        *end++ = access;
    }
    for (const Access *access = accesses; access < end; access++)
        if (access->is_store && may_be_overtaken(lowering, access, end)) return true;
    return false;
}
