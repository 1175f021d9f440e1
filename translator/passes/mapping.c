/* Maps a kernel's items onto a one-dimensional grid of threads, and sets the launch rule.
 *
 * Items are numbered with the last index varying fastest, so neighbouring threads touch
 * neighbouring memory whatever the shape. */
#include "passes/reduce.h"

enum {
    BLOCK_SIZE = 256,
    MOST_BLOCKS = 1 << 22,  /* keeps a launch under 2^31 threads */
    REDUCING_BLOCKS = 2048, /* fills a large GPU, and leaves the second launch little to do */
    BYTES_IN_FLIGHT = 32,   /* that each thread must be loading to keep a GPU's memory busy */
    MOST_ITEMS_PER_THREAD = 4,
    STRIP_SIZE = 64,       /* items that a CPU takes through each stretch of code together */
    STRIPS_PER_BLOCK = 32, /* unless they have loops, and so are worth a block each */
    BLOCK_STACK = 4 << 20  /* a CPU device keeps a whole block's private arrays on one stack */
};

typedef struct {
    Rewriter rewriter;
    Lowering *lowering;
    const Type *index_type;
    Reducer reducer;
    Instr *items;
    Instr *indices[KDSL_MAX_RANK];
    Instr exit; /* the jump that ends an item */
    LIST(Instr *)
    early; /* loads that are made for all of a thread's items before any is computed */
    Instr **buffers, *slot;
} Mapper;

static Instr *index_constant(const Mapper *mapper, int64_t value) {
    return constant_integer(mapper->lowering->context, mapper->index_type, value);
}

static Instr *arithmetic(Mapper *mapper, Op op, Instr *a, Instr *b) {
    return build_binary(&mapper->rewriter.builder, op, NO_WRAP, a, b);
}

static Instr *device_index(Mapper *mapper, Op op) {
    Builder *builder = &mapper->rewriter.builder;
    return build(builder, (Instr){.op = op, .type = mapper->index_type});
}

static Instr *named(const Mapper *mapper, const char *name, Instr *value) {
    give_name(mapper->lowering->context->arena, value, name, true);
    return value;
}

/* ---- Loading early ---- */

/* In `mark`. */
enum { LATE, FROM_INDICES, LOADED_EARLY };

static bool needs_only_indices(const Mapper *mapper, const Instr *instr) {
    for (unsigned k = 0; k < instr->count; k++)
        if (instr->operands[k]->parent == mapper->items->blocks &&
            instr->operands[k]->mark != FROM_INDICES)
            return false;
    return true;
}

/* Finds the loads that every item makes whatever its data, and gives their bytes. Only a straight
 * body that does little else waits on memory enough to gain. */
static uint32_t find_early_loads(Mapper *mapper) {
    const Block *body = mapper->items->blocks;
    if (!mapper->lowering->is_fast || !mapper->items->count) return 0;
    FOR_EACH (instr, body) {
        instr->mark = LATE;
        if (instr->op == OP_LOOP || (instr->op == OP_CALL && !instr->callee->is_library &&
                                     (instr->callee->effects & LOOPS)))
            return 0;
    }
    uint32_t bytes = 0;
    unsigned effects = 0;
    FOR_INSTRS (instr, body) {
        if (needs_only_indices(mapper, instr) && instr->op == OP_LOAD &&
            instr->operands[0]->space == SPACE_GLOBAL && instr->operands[0]->parent == body &&
            !type_contains(instr->type, ARRAYS) &&
            (!(effects & WRITES) || (root_of(instr->operands[0])->flags & READ_ONLY))) {
            instr->mark = LOADED_EARLY;
            PUSH(mapper->lowering->context->arena, mapper->early, instr);
            bytes += instr->type->size;
        } else if (needs_only_indices(mapper, instr) &&
                   (instr->op == OP_INDEX || !effects_of(instr))) {
            instr->mark = FROM_INDICES;
        }
        effects |= effects_of(instr);
        for (unsigned k = 0; k < block_count(instr); k++)
            effects |= block_effects(&instr->blocks[k]);
        if (effects & JUMPS) break;
    }
    return bytes;
}

/* ---- One item ---- */

static void split_number(Mapper *mapper, Instr *number) {
    Builder *builder = &mapper->rewriter.builder;
    for (unsigned k = mapper->items->count; k-- > 1;) {
        Instr *range =
            build_convert(builder, mapper->index_type, copy_of(mapper->items->operands[k]));
        mapper->indices[k] = arithmetic(mapper, OP_REMAINDER, number, range);
        number = arithmetic(mapper, OP_DIVIDE, number, range);
    }
    mapper->indices[0] = number;
}

static void copy_item(Mapper *mapper, Instr *number, Op exit, Instr *target) {
    mapper->exit = (Instr){.op = exit, .target = target};
    split_number(mapper, number);
    copy_block(&mapper->rewriter, mapper->items->blocks);
}

static Instr *replace_in_item(Mapper *mapper, Instr *old) {
    Builder *builder = &mapper->rewriter.builder;
    if (old->op == OP_INDEX)
        return named(mapper, old->name,
                     build_convert(builder, old->type, mapper->indices[old->index]));
    if (old->op == OP_BREAK && old->target == mapper->items) {
        bool stops_block =
            mapper->lowering->is_serial && old->previous && old->previous->op == OP_FAULT;
        return build(builder, stops_block ? (Instr){.op = OP_RETURN} : mapper->exit);
    }
    if (old->op == OP_COMBINE) {
        accumulate(&mapper->reducer, old->index, copy_of(old->operands[1]));
        return NULL;
    }
    for (size_t k = 0; mapper->slot && k < mapper->early.count; k++) {
        if (mapper->early.items[k] != old) continue;
        Instr *value =
            BUILD(builder, LOAD, build_element(builder, mapper->buffers[k], mapper->slot));
        if (old->name) give_name(builder->context->arena, value, old->name, old->is_declared);
        return value;
    }
    return copy_instr(&mapper->rewriter, old);
}

/* ---- One thread ---- */

/* Enters an unrolled loop over a thread's items, which lie a block apart, and gives the number. */
static Instr *enter_slots(Mapper *mapper, Instr *first, Instr *end, uint32_t count,
                          CountedLoop *slots) {
    Builder *builder = &mapper->rewriter.builder;
    *slots = build_counted_loop(builder, "slot", index_constant(mapper, 0),
                                index_constant(mapper, count), index_constant(mapper, 1));
    slots->loop->flags |= UNROLL;
    Instr *stride = index_constant(mapper, mapper->lowering->variant.block_size);
    Instr *number =
        arithmetic(mapper, OP_ADD, first, arithmetic(mapper, OP_MULTIPLY, slots->counter, stride));
    builder->block = &BUILD(builder, IF, BUILD(builder, LESS, number, end))->blocks[THEN];
    return number;
}

static void copy_items_together(Mapper *mapper, Instr *first, Instr *end, uint32_t count) {
    Builder *builder = &mapper->rewriter.builder;
    Arena *arena = builder->context->arena;
    mapper->buffers = NEW_ARRAY(arena, Instr *, mapper->early.count);
    for (size_t k = 0; k < mapper->early.count; k++) {
        Instr *load = mapper->early.items[k];
        mapper->buffers[k] = build_variable(
            builder, string_printf(arena, "%s_ahead", root_of(load->operands[0])->name),
            array_of(arena, load->type, count), NULL);
        BUILD(builder, CLEAR, mapper->buffers[k]);
    }
    CountedLoop slots;
    split_number(mapper, enter_slots(mapper, first, end, count, &slots));
    size_t loaded = 0;
    FOR_INSTRS (instr, mapper->items->blocks) {
        if (instr->mark != LATE) instr->copy = replace_in_item(mapper, instr);
        if (instr->mark != LOADED_EARLY) continue;
        instr->copy->is_declared = false;
        BUILD(builder, STORE, build_element(builder, mapper->buffers[loaded++], slots.counter),
              instr->copy);
    }
    builder->block = slots.outer;

    Instr *number = enter_slots(mapper, first, end, count, &slots);
    mapper->slot = slots.counter;
    copy_item(mapper, number, OP_CONTINUE, slots.loop);
    builder->block = slots.outer;
}

/* Whether the order of a reduction must not depend on the variant. */
static bool has_fixed_order(const Mapper *mapper) {
    return mapper->reducer.partials && mapper->lowering->context->options.math == MATH_REPRODUCIBLE;
}

static uint32_t items_per_thread(Mapper *mapper) {
    if (has_fixed_order(mapper)) return 1;
    uint32_t bytes = find_early_loads(mapper), count = 1;
    while (bytes && count < MOST_ITEMS_PER_THREAD && 2 * count * bytes <= BYTES_IN_FLIGHT)
        count *= 2;
    return count;
}

/* The first of the items that are this block's, if each takes one run of whole tiles. */
static Instr *start_of_run(Mapper *mapper, Instr *count, Instr **end) {
    Instr *tile = index_constant(mapper, mapper->lowering->variant.items_per_block);
    Instr *sweep = arithmetic(mapper, OP_MULTIPLY, device_index(mapper, OP_BLOCK_COUNT), tile);
    Instr *run = named(
        mapper, "run",
        arithmetic(mapper, OP_MULTIPLY, arithmetic(mapper, OP_CEIL_DIVIDE, count, sweep), tile));
    Instr *start = named(mapper, "start",
                         arithmetic(mapper, OP_MULTIPLY, device_index(mapper, OP_BLOCK), run));
    *end = named(mapper, "end",
                 arithmetic(mapper, OP_MIN, arithmetic(mapper, OP_ADD, start, run), count));
    return start;
}

/* A reducing block takes one run of items. Others take every so-manyth tile, which needs no
 * division. */
static CountedLoop enter_tiles(Mapper *mapper, Instr *count, Instr **end) {
    Builder *builder = &mapper->rewriter.builder;
    Instr *step = index_constant(mapper, mapper->lowering->variant.items_per_block), *start;
    if (mapper->reducer.partials) {
        start = start_of_run(mapper, count, end);
    } else {
        *end = count;
        start = arithmetic(mapper, OP_MULTIPLY, device_index(mapper, OP_BLOCK), step);
        step = named(mapper, "stride",
                     arithmetic(mapper, OP_MULTIPLY, device_index(mapper, OP_BLOCK_COUNT), step));
    }
    return build_counted_loop(builder, "item",
                              arithmetic(mapper, OP_ADD, start, device_index(mapper, OP_THREAD)),
                              *end, step);
}

static void map_to_threads(Mapper *mapper, uint32_t block_size) {
    Builder *builder = &mapper->rewriter.builder;
    kdsl_variant *variant = &mapper->lowering->variant;
    uint32_t per_thread = items_per_thread(mapper);
    variant->block_size = block_size;
    variant->items_per_block = block_size * per_thread;
    Instr *count = build_convert(builder, mapper->index_type, item_count(builder, mapper->items)),
          *end;

    if (mapper->reducer.partials || !mapper->lowering->is_fast) {
        variant->max_blocks = mapper->reducer.partials ? REDUCING_BLOCKS : MOST_BLOCKS;
        CountedLoop tiles = enter_tiles(mapper, count, &end);
        tiles.loop->flags |= UNROLL;
        tiles.loop->index = 1;
        if (per_thread > 1)
            copy_items_together(mapper, tiles.counter, end, per_thread);
        else
            copy_item(mapper, tiles.counter, OP_CONTINUE, tiles.loop);
        builder_leave(builder, tiles.outer);
        return;
    }
    Instr *start = arithmetic(mapper, OP_MULTIPLY, device_index(mapper, OP_BLOCK),
                              index_constant(mapper, variant->items_per_block));
    Instr *first = arithmetic(mapper, OP_ADD, start, device_index(mapper, OP_THREAD));
    if (per_thread > 1) {
        copy_items_together(mapper, named(mapper, "first", first), count, per_thread);
        return;
    }
    Block *outer = builder_enter(
        builder, &BUILD(builder, IF, BUILD(builder, GREATER_EQUAL, first, count))->blocks[THEN]);
    build(builder, (Instr){.op = OP_RETURN});
    builder_leave(builder, outer);
    copy_item(mapper, first, OP_RETURN, NULL);
}

static void copy_item_in_scope(Mapper *mapper) {
    Builder *builder = &mapper->rewriter.builder;
    mapper->exit = (Instr){.op = OP_BREAK, .target = build(builder, (Instr){.op = OP_SCOPE})};
    Block *outer = builder_enter(builder, mapper->exit.target->blocks);
    copy_block(&mapper->rewriter, mapper->items->blocks);
    builder_leave(builder, outer);
}

/* For a CPU: the threads of a block take strips of neighbouring items, each within one row. */
static void map_to_strips(Mapper *mapper, uint32_t block_size) {
    Builder *builder = &mapper->rewriter.builder;
    kdsl_variant *variant = &mapper->lowering->variant;
    variant->block_size = block_size < STRIP_SIZE ? block_size : STRIP_SIZE;
    variant->items_per_block =
        variant->block_size * (mapper->lowering->has_own_loops ? 1 : STRIPS_PER_BLOCK);
    variant->max_blocks = REDUCING_BLOCKS;
    Instr *end,
        *start = start_of_run(
            mapper, build_convert(builder, mapper->index_type, item_count(builder, mapper->items)),
            &end);
    Instr *first = build_variable(builder, "first", mapper->index_type, start),
          *loop = build(builder, (Instr){.op = OP_LOOP});
    Block *outer = builder_enter(builder, &loop->blocks[HEADER]);
    Instr *number = BUILD(builder, LOAD, first);
    BUILD(builder, WHILE, BUILD(builder, LESS, number, end));
    builder_leave(builder, outer);

    builder_enter(builder, &loop->blocks[BODY]);
    split_number(mapper, number);
    unsigned last = mapper->items->count - 1;
    Instr *width =
        build_convert(builder, mapper->index_type, copy_of(mapper->items->operands[last]));
    Instr *count = arithmetic(mapper, OP_MIN, arithmetic(mapper, OP_SUBTRACT, end, number),
                              index_constant(mapper, variant->block_size));
    if (last)
        count = arithmetic(mapper, OP_MIN, count,
                           arithmetic(mapper, OP_SUBTRACT, width, mapper->indices[last]));
    Instr *is_used = BUILD(builder, LESS, build(builder, (Instr){.op = OP_THREAD}),
                           build_convert(builder, TYPE(INT), named(mapper, "count", count)));
    builder->block =
        &build(builder, (Instr){.op = OP_IF, .flags = IS_UNIFORM, OPERANDS(is_used)})->blocks[THEN];
    mapper->indices[last] =
        arithmetic(mapper, OP_ADD, mapper->indices[last], device_index(mapper, OP_THREAD));
    copy_item_in_scope(mapper);
    builder->block = &loop->blocks[BODY];
    BUILD(builder, STORE, first, arithmetic(mapper, OP_ADD, number, count));
    builder_leave(builder, outer);
}

static void map_to_blocks(Mapper *mapper, uint32_t block_size) {
    mapper->lowering->variant.block_size = block_size;
    mapper->lowering->variant.items_per_block = 1;
    if (!mapper->reducer.partials) {
        copy_item(mapper, device_index(mapper, OP_BLOCK), OP_RETURN, NULL);
        return;
    }
    split_number(mapper, device_index(mapper, OP_BLOCK));
    copy_item_in_scope(mapper);
}

static Instr *replace(Rewriter *rewriter, Instr *old) {
    Mapper *mapper = (Mapper *)rewriter;
    if (old != mapper->items) return replace_in_item(mapper, old);
    mapper->reducer = start_reducing(rewriter);
    uint32_t group_size = mapper->lowering->kernel->group_size;
    if (group_size || !old->count)
        map_to_blocks(mapper, group_size ? group_size : 1);
    else if (mapper->lowering->is_serial && !has_fixed_order(mapper))
        map_to_strips(mapper, mapper->lowering->variant.block_size);
    else
        map_to_threads(mapper, mapper->lowering->variant.block_size);
    write_partials(&mapper->reducer, device_index(mapper, OP_BLOCK));
    return NULL;
}

Function *map_items(Lowering *lowering, Function *function) {
    uint64_t stack = function->private_size;
    lowering->variant.block_size = BLOCK_SIZE;
    while (lowering->variant.block_size > 1 && lowering->variant.block_size * stack > BLOCK_STACK)
        lowering->variant.block_size /= 2;

    Mapper mapper = {.lowering = lowering,
                     .index_type = lowering->is_fast ? TYPE(INT) : TYPE(LONG),
                     .items = function->body.last};
    start_rewrite(&mapper.rewriter, lowering, function, replace);
    return finish_rewrite(&mapper.rewriter, function);
}
