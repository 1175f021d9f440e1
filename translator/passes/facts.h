/* What is known of integers at one point of a function, and what follows from it. */
#ifndef KDSL_FACTS_H
#define KDSL_FACTS_H

#include "passes/polynomial.h"

typedef struct {
    Instr *value;
    Range *range;
} OldRange;

typedef struct {
    Arena *arena;                     /* for conditions, which outlive the function */
    Arena *memory;                    /* for all else */
    LIST(Polynomial) known;           /* none is negative */
    LIST(OldRange) old_ranges;        /* of the values that were narrowed */
    LIST(const Formula *) conditions; /* that the proofs so far need the launch to test */
    bool may_ask;                     /* for such conditions */
    int budget;
} Facts;

typedef struct {
    size_t known, old_ranges;
} FactsMark;

FactsMark mark_facts(const Facts *facts);
void restore_facts(Facts *facts, FactsMark mark);

void assume(Facts *facts, Instr *condition, bool truth);
void assume_order(Facts *facts, Instr *a, int gap, Instr *b); /* a + gap <= b */

/* A proof that needs no conditions is preferred. A failed one leaves none behind. */
bool prove_not_negative(Facts *facts, Polynomial goal, bool may_ask);
bool prove_condition(Facts *facts, Instr *condition, bool may_ask);

#endif
