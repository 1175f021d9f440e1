/* The parts of the pass that has one CPU thread do the work of a whole block.
 *
 * The code is cut into stretches. Each becomes a loop over the block's threads that holds no other
 * loop and no rare branch, which is what a compiler can vectorise. What is the same for every
 * thread is done once, between the stretches. */
#ifndef KDSL_SERIALISE_H
#define KDSL_SERIALISE_H

#include "passes/cpu/cpu.h"

/* In `mark`, from find_stretches on. An instruction's `id` is its stretch. */
enum {
    DIVERGES = 1 << 0,   /* as uniformity.c found */
    CUTS = 1 << 1,       /* it stands between stretches */
    ONCE = 1 << 2,       /* it is done once for the whole block */
    RECOMPUTED = 1 << 3, /* in each stretch that uses it */
    KEPT = 1 << 4,       /* in an array with an element a thread */
    ADDRESSED = 1 << 5,  /* a variable that must stay in one piece */
    RELOADS = 1 << 6,    /* it is an input that never changes, or a part of one */
    NEEDED_COLD = 1 << 7 /* so a cold path can make it again, and no other need keep it */
};

/* stretches.c */
void find_stretches(const Lowering *lowering, Function *function);

/* Whether this side of a branch is one stretch, whatever it holds, and is not vectorised. */
bool is_uncut(const Instr *branch, unsigned side);

/* Whether single threads can jump out of `instr`, or by it. */
bool loses_threads(const Instr *instr);

/* thread_storage.c. Each part of what the threads keep has its own array, so that the values of
 * neighbouring threads are neighbours in memory. */
typedef struct {
    Builder *builder;
    Block *top; /* where arrays are declared */
    uint32_t block_size;
    Instr *thread; /* the counter of the current stretch */
    Map arrays;
} ThreadStorage;

/* A place inside a kept value or variable. */
typedef struct {
    Instr *owner;    /* the old instruction */
    Instr *element;  /* null unless the owner is an array */
    uint32_t offset; /* in bytes, inside that element */
} KeptPlace;

Instr *declare_for_block(ThreadStorage *storage, const char *name, const Type *type);
Instr *own_element(ThreadStorage *storage, Instr *array);
Instr *load_kept(ThreadStorage *storage, KeptPlace place, const Type *type);
void store_kept(ThreadStorage *storage, KeptPlace place, Instr *value);
void clear_kept(ThreadStorage *storage, Instr *variable); /* which is not an array */

/* This thread's copy of an addressed variable, or the block's shared one. */
Instr *whole_variable(ThreadStorage *storage, Instr *variable);

#endif
