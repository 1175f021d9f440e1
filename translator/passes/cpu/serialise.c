/* Has one CPU thread do the work of a whole block, in loops that its compiler vectorises. This also
 * leaves no barrier, which PoCL needs: it miscompiles kernels with barriers of almost any shape.
 *
 * Where the threads part ways, a mask says which of them run. Code between the stretches runs only
 * while at least one does. */
#include "passes/cpu/serialise.h"

/* Part of the old code that threads enter together, and that `jump` to `target` leaves. */
typedef struct Region {
    struct Region *outer;
    const Instr *target;
    Op jump;
    Instr *scope;
    Instr *mask; /* perhaps an outer region's; null if every thread runs */
    Block *outer_block;
} Region;

typedef struct {
    Rewriter rewriter;
    ThreadStorage storage;
    Region *region;
    Instr *thread_count;
    uint32_t row_size; /* of a group with several indices, whose threads are then two loops */
    Instr *row, *column;
    unsigned mask_count;
    bool is_busy;   /* in the kernel's own body: nothing else repays the time to vectorise it */
    Instr *threads; /* the innermost of those loops; null between stretches */
} Serialiser;

static Instr *int_constant(const Serialiser *serialiser, int64_t value) {
    return constant_integer(serialiser->rewriter.builder.context, TYPE(INT), value);
}

/* ---- Loops over the threads ---- */

/* Gives the block to go back to. */
static Block *enter_threads(Serialiser *serialiser, bool is_hot) {
    Builder *builder = &serialiser->rewriter.builder;
    Block *outer = builder->block;
    Instr *zero = int_constant(serialiser, 0), *one = int_constant(serialiser, 1),
          *count = serialiser->thread_count;
    serialiser->row = zero;
    if (serialiser->row_size) {
        Instr *rows =
            int_constant(serialiser, serialiser->storage.block_size / serialiser->row_size);
        serialiser->row = build_counted_loop(builder, "row", zero, rows, one).counter;
        count = int_constant(serialiser, serialiser->row_size);
    }
    CountedLoop columns = build_counted_loop(builder, "thread", zero, count, one);
    bool is_busy = is_hot && serialiser->is_busy && !is_integer_constant(count, 1);
    Pace pace = is_busy ? serialiser->rewriter.lowering->pace : ALONE;
    columns.loop->flags |= pace == IN_VECTORS ? VECTORISE : UNROLL;
    columns.loop->index = pace == OVERLAPPED ? serialiser->storage.block_size : 1;
    serialiser->threads = columns.loop;
    serialiser->column = columns.counter;
    serialiser->storage.thread = build_binary(
        builder, OP_ADD, NO_WRAP,
        build_binary(builder, OP_MULTIPLY, NO_WRAP, serialiser->row, count), columns.counter);
    return outer;
}

static void leave_threads(Serialiser *serialiser, Block *outer) {
    serialiser->rewriter.builder.block = outer;
    serialiser->threads = NULL;
}

static Instr *own_bit(Serialiser *serialiser, Instr *mask) {
    return mask
               ? BUILD(&serialiser->rewriter.builder, LOAD, own_element(&serialiser->storage, mask))
               : int_constant(serialiser, 1);
}

/* ---- One instruction ---- */

static bool is_in_pieces(const Instr *root) {
    return is_private_variable(root) && (root->mark & (KEPT | ADDRESSED)) == KEPT;
}

static Instr *replace(Rewriter *rewriter, Instr *old);

/* Makes sure that the copy of `value` is good in `stretch`. */
static void fetch(Serialiser *serialiser, Instr *value, unsigned stretch) {
    if (!value->parent || (value->mark & ONCE) || value->id == stretch) return;
    value->id = stretch;
    bool is_remade =
        (value->mark & RECOMPUTED) || (value->mark & (KEPT | NEEDED_COLD)) == NEEDED_COLD;
    for (unsigned k = 0; is_remade && k < value->count; k++)
        fetch(serialiser, value->operands[k], stretch);
    value->copy = value->op == OP_VARIABLE || is_remade
                      ? replace(&serialiser->rewriter, value)
                      : load_kept(&serialiser->storage, (KeptPlace){value, NULL, 0}, value->type);
}

static KeptPlace kept_place(Serialiser *serialiser, Instr *reference) {
    if (reference->op == OP_VARIABLE) return (KeptPlace){reference, NULL, 0};
    Builder *builder = &serialiser->rewriter.builder;
    KeptPlace place = kept_place(serialiser, reference->operands[0]);
    if (reference->op == OP_MEMBER) {
        place.offset += part_offset(reference->operands[0]->type, reference->index);
    } else if (place.owner->type->rank) {
        Instr *offset = build_convert(builder, TYPE(INT), copy_of(reference->operands[1]));
        place.element =
            place.element ? build_binary(builder, OP_ADD, NO_WRAP, place.element, offset) : offset;
    }
    return place;
}

/* The region that a jump leaves, or null if it stays inside its stretch. */
static Region *region_left_by(const Serialiser *serialiser, const Instr *jump) {
    Region *region = serialiser->region;
    while (region && (region->jump != jump->op || region->target != jump->target))
        region = region->outer;
    return region;
}

/* One thread leaves: it clears its bit in each mask on the way. */
static void leave_alone(Serialiser *serialiser, const Region *left) {
    Builder *builder = &serialiser->rewriter.builder;
    for (const Region *region = serialiser->region; region != left->outer; region = region->outer)
        if (!region->outer || region->mask != region->outer->mask)
            BUILD(builder, STORE, own_element(&serialiser->storage, region->mask),
                  int_constant(serialiser, 0));
    build_jump(builder, OP_CONTINUE, serialiser->threads);
}

/* Without a division, an index of a group is seen to be contiguous or constant along a row. */
static Instr *row_or_column(const Serialiser *serialiser, const Instr *old) {
    bool splits = old->count == 2 && serialiser->row_size && old->operands[0]->op == OP_THREAD &&
                  is_integer_constant(old->operands[1], serialiser->row_size);
    return splits && old->op == OP_DIVIDE      ? serialiser->row
           : splits && old->op == OP_REMAINDER ? serialiser->column
                                               : NULL;
}

/* LLVM vectorises only loads and stores of scalars. `value` is null for a load. */
static Instr *access_by_parts(Builder *builder, Instr *reference, Instr *value) {
    const Type *type = reference->type;
    if (!type_is(type, COMPLEXES | VECTORS))
        return value ? BUILD(builder, STORE, reference, value) : BUILD(builder, LOAD, reference);
    Instr *parts[4];
    for (unsigned k = 0; k < type->count; k++)
        parts[k] = access_by_parts(builder, build_member(builder, reference, k),
                                   value ? build_extract(builder, value, k) : NULL);
    return value ? NULL : build_make(builder, type, parts);
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    Serialiser *serialiser = (Serialiser *)rewriter;
    ThreadStorage *storage = &serialiser->storage;
    Instr *root = old->space                              ? root_of(old)
                  : old->count && old->operands[0]->space ? root_of(old->operands[0])
                                                          : NULL;
    const Region *left = effects_of(old) & JUMPS ? region_left_by(serialiser, old) : NULL;
    Instr *index = old->op == OP_THREAD ? storage->thread : row_or_column(serialiser, old);
    if (index) return build_convert(&rewriter->builder, old->type, index);
    if (old->op == OP_CLEAR && (root->mark & KEPT)) {
        clear_kept(storage, root);
    } else if (root && is_in_pieces(root)) {
        if (old->op == OP_LOAD)
            return load_kept(storage, kept_place(serialiser, old->operands[0]), old->type);
        if (old->op == OP_STORE)
            store_kept(storage, kept_place(serialiser, old->operands[0]),
                       copy_of(old->operands[1]));
    } else if (old->op == OP_VARIABLE && (old->space == SPACE_SHARED || (old->mark & KEPT))) {
        return whole_variable(storage, old);
    } else if ((old->op == OP_LOAD || old->op == OP_STORE) && root->space != SPACE_PRIVATE) {
        return access_by_parts(&rewriter->builder, copy_of(old->operands[0]),
                               old->count > 1 ? copy_of(old->operands[1]) : NULL);
    } else if (left && (old->mark & DIVERGES)) {
        leave_alone(serialiser, left);
    } else if (left && old->op != OP_RETURN) {
        build_jump(&rewriter->builder, OP_BREAK, left->scope);
    } else {
        if (old->op == OP_CALL && is_guarded(old)) old->flags |= IS_CAREFUL;
        return copy_instr(rewriter, old);
    }
    return NULL;
}

/* Between stretches the only operands to make are references, and no stretch can reuse those. */
static void make_references(Serialiser *serialiser, const Instr *user) {
    for (unsigned k = 0; k < user->count; k++) {
        Instr *reference = user->operands[k];
        if (!reference->parent || (reference->mark & ONCE)) continue;
        make_references(serialiser, reference);
        reference->copy = replace(&serialiser->rewriter, reference);
    }
}

static void copy_once(Serialiser *serialiser, Instr *old) {
    make_references(serialiser, old);
    serialiser->rewriter.builder.span = old->span;
    old->copy = replace(&serialiser->rewriter, old);
}

/* ---- One stretch ---- */

static void copy_for_thread(Serialiser *serialiser, Instr *old) {
    unsigned stretch = old->id;
    for (unsigned k = 0; k < old->count; k++) fetch(serialiser, old->operands[k], stretch);
    for (unsigned k = 0; k < block_count(old); k++)
        FOR_EACH (inner, &old->blocks[k])
            for (unsigned n = 0; n < inner->count; n++)
                fetch(serialiser, inner->operands[n], stretch);
    serialiser->rewriter.builder.span = old->span;
    old->copy = replace(&serialiser->rewriter, old);
    if ((old->mark & (KEPT | RECOMPUTED)) == KEPT && old->op != OP_VARIABLE)
        store_kept(&serialiser->storage, (KeptPlace){old, NULL, 0}, old->copy);
}

/* Copies from `first` up to `end`. No thread reads a variable here that is then written once. */
static void copy_stretch(Serialiser *serialiser, Instr *first, const Instr *end, bool is_hot) {
    Builder *builder = &serialiser->rewriter.builder;
    if (first == end) return;
    for (Instr *old = first; old != end; old = old->next)
        if (old->mark & ONCE) copy_once(serialiser, old);
    Block *outer = enter_threads(serialiser, is_hot);
    Instr *runs = build_convert(builder, TYPE(BOOL), own_bit(serialiser, serialiser->region->mask));
    if (!is_constant(runs)) builder->block = &BUILD(builder, IF, runs)->blocks[THEN];
    for (Instr *old = first; old != end; old = old->next)
        if (!(old->mark & ONCE)) copy_for_thread(serialiser, old);
    leave_threads(serialiser, outer);
}

/* ---- Regions and masks ---- */

/* Sets `mask` to the threads of `within` for which `condition`, if there is one, is `truth`. If
 * that leaves none, the innermost region is over. */
static void narrow_mask(Serialiser *serialiser, Instr *mask, Instr *within, Instr *condition,
                        bool truth) {
    Builder *builder = &serialiser->rewriter.builder;
    Instr *any = build_variable(builder, "any", TYPE(INT), int_constant(serialiser, 0));
    Block *outer = enter_threads(serialiser, true);
    Instr *bit = own_bit(serialiser, within);
    if (condition) {
        fetch(serialiser, condition, UINT32_MAX - ++serialiser->mask_count);
        Instr *holds = truth ? copy_of(condition) : BUILD(builder, NOT, copy_of(condition));
        bit = BUILD(builder, AND, bit, build_convert(builder, TYPE(INT), holds));
    }
    if (condition || mask != within)
        BUILD(builder, STORE, own_element(&serialiser->storage, mask), bit);
    BUILD(builder, STORE, any, BUILD(builder, OR, BUILD(builder, LOAD, any), bit));
    leave_threads(serialiser, outer);
    if (!condition && mask != within) return;

    builder->block =
        &BUILD(builder, IF,
               BUILD(builder, EQUAL, BUILD(builder, LOAD, any), int_constant(serialiser, 0)))
             ->blocks[THEN];
    const Region *region = serialiser->region;
    while (region->outer && region->outer->mask == mask) region = region->outer;
    build_jump(builder, OP_BREAK, region->scope);
    builder->block = outer;
}

/* Whether single threads make this jump from inside `block`. */
static bool has_lone_jump(const Block *block, Op jump, const Instr *target) {
    FOR_EACH (instr, block)
        if (instr->op == jump && instr->target == target && (instr->mark & DIVERGES)) return true;
    return false;
}

static void enter_region(Serialiser *serialiser, Region *region, bool has_own_mask,
                         Instr *condition, bool truth) {
    Builder *builder = &serialiser->rewriter.builder;
    region->outer = serialiser->region;
    region->outer_block = builder->block;
    region->scope = build(builder, (Instr){.op = OP_SCOPE});
    Instr *within = region->mask = region->outer ? region->outer->mask : NULL;
    builder->block = region->scope->blocks;
    serialiser->region = region;
    if (!has_own_mask) return;
    region->mask = declare_for_block(&serialiser->storage, "runs", TYPE(INT));
    narrow_mask(serialiser, region->mask, within, condition, truth);
}

static void leave_region(Serialiser *serialiser) {
    serialiser->rewriter.builder.block = serialiser->region->outer_block;
    serialiser->region = serialiser->region->outer;
}

/* ---- Between the stretches ---- */

static void cut_block(Serialiser *serialiser, const Block *block);

static void cut_side(Serialiser *serialiser, const Instr *branch, unsigned side) {
    if (is_uncut(branch, side))
        copy_stretch(serialiser, branch->blocks[THEN].first, NULL, false);
    else
        cut_block(serialiser, &branch->blocks[side]);
}

static void cut_branch(Serialiser *serialiser, Instr *branch) {
    Builder *builder = &serialiser->rewriter.builder;
    Instr *condition = branch->operands[0];
    if (branch->flags & IS_UNIFORM) {
        Instr *all = serialiser->thread_count;
        bool was_busy = serialiser->is_busy;
        serialiser->thread_count = copy_of(condition->operands[1]);
        serialiser->is_busy = true;
        cut_side(serialiser, branch, THEN);
        serialiser->thread_count = all;
        serialiser->is_busy = was_busy;
        return;
    }
    Block *outer = builder->block;
    Instr *new = (branch->mark & DIVERGES) ? NULL : BUILD(builder, IF, copy_of(condition));
    for (unsigned side = 0; side < 2; side++) {
        if (!branch->blocks[side].first) continue;
        Region region = {0};
        if (new)
            builder->block = &new->blocks[side];
        else
            enter_region(serialiser, &region, true, condition, side == THEN);
        cut_side(serialiser, branch, side);
        if (!new) leave_region(serialiser);
    }
    builder->block = outer;
}

static void cut_loop(Serialiser *serialiser, const Instr *loop) {
    Builder *builder = &serialiser->rewriter.builder;
    const Block *body = &loop->blocks[BODY];
    Region whole = {.target = loop, .jump = OP_BREAK}, turn = {.target = loop, .jump = OP_CONTINUE};
    enter_region(serialiser, &whole,
                 is_divergent(loop->blocks[HEADER].last->operands[0]) ||
                     has_lone_jump(body, OP_BREAK, loop) ||
                     has_lone_jump(&loop->blocks[STEP], OP_BREAK, loop),
                 NULL, true);
    Instr *new = build(builder, (Instr){.op = OP_LOOP});
    builder->block = &new->blocks[HEADER];
    cut_block(serialiser, &loop->blocks[HEADER]);

    builder->block = &new->blocks[BODY];
    enter_region(serialiser, &turn, has_lone_jump(body, OP_CONTINUE, loop), NULL, true);
    cut_block(serialiser, body);
    leave_region(serialiser);
    builder->block = &new->blocks[STEP];
    if (turn.mask != whole.mask) narrow_mask(serialiser, whole.mask, whole.mask, NULL, true);
    cut_block(serialiser, &loop->blocks[STEP]);
    leave_region(serialiser);
}

static void copy_cut(Serialiser *serialiser, Instr *cut) {
    Builder *builder = &serialiser->rewriter.builder;
    Region region = {.target = cut, .jump = OP_BREAK};
    switch (cut->op) {
    case OP_BARRIER: break;
    case OP_IF: cut_branch(serialiser, cut); break;
    case OP_LOOP: cut_loop(serialiser, cut); break;
    case OP_SCOPE:
        enter_region(serialiser, &region, has_lone_jump(cut->blocks, OP_BREAK, cut), NULL, true);
        cut_block(serialiser, cut->blocks);
        leave_region(serialiser);
        break;
    case OP_WHILE:
        if (is_divergent(cut->operands[0])) {
            narrow_mask(serialiser, serialiser->region->mask, serialiser->region->mask,
                        cut->operands[0], true);
            BUILD(builder, WHILE, constant_bool(builder->context, true));
            break;
        }
        /* fall through */
    default: copy_once(serialiser, cut);
    }
}

static void cut_block(Serialiser *serialiser, const Block *block) {
    for (Instr *first = block->first, *cut; first; first = cut ? cut->next : NULL) {
        bool has_lost = false;
        for (cut = first; cut && !(cut->mark & CUTS); cut = cut->next)
            has_lost |= loses_threads(cut);
        Instr *mask = serialiser->region->mask;
        copy_stretch(serialiser, first, cut, true);
        if (has_lost && mask) narrow_mask(serialiser, mask, mask, NULL, true);
        if (cut) copy_cut(serialiser, cut);
        if (cut && mask && loses_threads(cut)) narrow_mask(serialiser, mask, mask, NULL, true);
    }
}

Function *serialise_block(const Lowering *lowering, Function *function, uint32_t block_size,
                          bool is_group) {
    find_stretches(lowering, function);
    Serialiser serialiser = {.row_size = is_group ? lowering->kernel->row_size : 0,
                             .is_busy = is_group};
    start_rewrite(&serialiser.rewriter, lowering, function, replace);
    Function *result = serialiser.rewriter.result;
    serialiser.storage = (ThreadStorage){&serialiser.rewriter.builder, &result->body, block_size};
    serialiser.thread_count = int_constant(&serialiser, block_size);

    Region all = {.jump = OP_RETURN};
    enter_region(&serialiser, &all, has_lone_jump(&function->body, OP_RETURN, NULL), NULL, true);
    cut_block(&serialiser, &function->body);
    leave_region(&serialiser);
    remove_dead_code(result);
    tidy_structure(result);

    summarise(result);
    return result;
}
