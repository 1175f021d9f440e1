/* Small polynomials whose unknowns are integer values of the IR. */
#ifndef KDSL_POLYNOMIAL_H
#define KDSL_POLYNOMIAL_H

#include "ir/formula.h"
#include "passes/range.h"

enum { MAX_DEGREE = 3, MAX_TERMS = 8 };

typedef struct {
    int64_t coefficient;
    Instr *factors[MAX_DEGREE]; /* latest first, then nulls */
} Term;

/* One that outgrows these sizes is lost, and so is whatever is made from it. */
typedef struct {
    bool is_lost;
    unsigned count;
    Term terms[MAX_TERMS];
} Polynomial;

/* Values are ordered by their `id`, with those that are fixed at launch (`mark`) before the rest.
 */
static inline bool is_fixed_at_launch(const Instr *value) {
    return is_constant(value) || value->mark;
}

Polynomial polynomial_constant(int64_t value);
Polynomial polynomial_unknown(Instr *value);

/* `value`, expanded through arithmetic that cannot wrap. */
Polynomial polynomial_of(Instr *value);

/* What an arithmetic instruction would give if it did not wrap; lost for any other. */
Polynomial polynomial_unwrapped(Instr *value);

Polynomial polynomial_sum(Polynomial a, int64_t scale, Polynomial b); /* a + scale * b */
Polynomial polynomial_product(Polynomial a, Polynomial b);

/* b - a - gap, which is not negative when a + gap <= b. */
Polynomial polynomial_slack(Polynomial a, int64_t gap, Polynomial b);

Instr *latest_unknown(const Polynomial *polynomial); /* null for a constant */

/* Writes `polynomial` as slope * unknown + rest. */
void polynomial_split(const Polynomial *polynomial, const Instr *unknown, Polynomial *slope,
                      Polynomial *rest);

Range polynomial_range(const Polynomial *polynomial);

/* The formula for `polynomial >= 0`, or null. */
const Formula *polynomial_test(Arena *arena, const Polynomial *polynomial);

#endif
