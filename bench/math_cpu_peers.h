/* The math benchmark's peers on a CPU: the C library under OpenMP, and PyOpenCL's header. */
#ifndef KDSL_BENCH_MATH_CPU_PEERS_H
#define KDSL_BENCH_MATH_CPU_PEERS_H

#include <stdbool.h>

#include "math_functions.h"

/* The operands are complex. So are the results, except those of abs. */
typedef struct {
    MathFunction function;
    bool is_double;
    const void *first, *second;
    void *results;
    int count;
} HostLoop;

void c_library_evaluate(const HostLoop *loop);

/* OpenCL C with the kernel `streaming` of math_kernels.kdsl.in, over the header at this path. Null
 * if the header lacks the function. The caller frees it. */
char *pyopencl_source(MathFunction function, bool is_double, const char *header);

#endif
