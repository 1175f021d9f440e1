/* Kernels described by hand, so that the runtime is tested apart from the compiler. */
#ifndef KDSL_TESTS_KERNELS_H
#define KDSL_TESTS_KERNELS_H

#include "kdsl.h"

/* scale(const int x[n], int y[n], int factor): y[i] = factor * x[i].
 * Its fast variant needs disjoint, aligned buffers and factor < 100. */
extern const kdsl_kernel_descriptor scale_kernel;

/* pick(const int x[n], int y[m], int shift): y[i] = x[i + shift], checked at pick.kdsl:2:12. */
extern const kdsl_kernel_descriptor pick_kernel;

/* total(const int x[n], reduce(+) int sum) */
extern const kdsl_kernel_descriptor total_kernel;

static inline kdsl_argument pass_int(const int *value) {
    return kdsl_pass_value(KDSL_INT, value, sizeof *value);
}

#define PASS_INT(value) pass_int(&(int){value})

#endif
