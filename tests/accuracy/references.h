/* The true values of functions: from MPFR and MPC, and much sooner from a screen in long double. */
#ifndef KDSL_ACCURACY_REFERENCES_H
#define KDSL_ACCURACY_REFERENCES_H

#include "numbers.h"

typedef struct Reference Reference;

/* Makes MPC stop the program rather than take all the machine's memory. Call it first. */
void references_start(void);

/* Names are C's: "sin", "csin". Null if there is none. */
const Reference *reference_named(const char *name);

/* In both, the second operand is point.w / divisor, which makes an exponent of 1/3 exact. Complex
 * operands must be finite, except for functions that are defined by real ones. */
Wide reference_exact(const Reference *reference, Point point, int divisor);

/* `doubt` receives a bound on the relative error: of the modulus, or where that is promised of the
 * function under test, of each part. */
Wide reference_screen(const Reference *reference, Point point, int divisor, double *doubt);

#endif
