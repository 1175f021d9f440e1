/* Every mathematical function of the library, with what is promised of it. */
#ifndef KDSL_ACCURACY_FUNCTIONS_H
#define KDSL_ACCURACY_FUNCTIONS_H

#include <stddef.h>

typedef enum { EACH_PART, MODULUS } Measure;

/* Where `--math fast` keeps the bound: in_fast_range has the limits. */
typedef enum {
    ANYWHERE,
    NOWHERE,
    MODERATE,
    GROWTH,
    TURNED_GROWTH,
    ANGLE,
    POWER,
    REMAINDER
} FastRange;

typedef struct {
    const char *expression; /* KDSL, of the complex z, w, the real x, y, t, the integer n */
    const char *reference;
    double ulps; /* for powers, the bound at small exponents */
    FastRange fast_range;
    Measure measure;
    int numerator, denominator; /* a constant exponent; 0, 0 if there is none */
} Function;

extern const Function functions[];
extern const size_t function_count;

/* KDSL functions that the expressions use. */
extern const char function_helpers[];

#endif
