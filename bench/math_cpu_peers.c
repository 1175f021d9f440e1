/* The math benchmark's peers on a CPU: the C library under OpenMP, and PyOpenCL's complex header.
 */
#include "math_cpu_peers.h"

#include <stdio.h>
#include <tgmath.h>

#include "bench.h"

#define abs fabs
#define T(x) ((Real)(x))
#define LOOP(identifier, kind, domain, text, expression)              \
    case identifier:                                                  \
        _Pragma("omp parallel for") for (int i = 0; i < count; i++) { \
            Complex z = first[i], w = second[i];                      \
            (void)w;                                                  \
            ((__typeof__(expression) *)results)[i] = (expression);    \
        }                                                             \
        break;

static void evaluate_floats(MathFunction function, const float complex *first,
                            const float complex *second, void *results, int count) {
    typedef float Real;
    typedef float complex Complex;
    switch (function) {
        MATH_COMPLEX_FUNCTIONS(LOOP)
    default: break;
    }
}

static void evaluate_doubles(MathFunction function, const double complex *first,
                             const double complex *second, void *results, int count) {
    typedef double Real;
    typedef double complex Complex;
    switch (function) {
        MATH_COMPLEX_FUNCTIONS(LOOP)
    default: break;
    }
}

void c_library_evaluate(MathFunction function, bool is_double, const void *first,
                        const void *second, void *results, int count) {
    if (is_double)
        evaluate_doubles(function, first, second, results, count);
    else
        evaluate_floats(function, first, second, results, count);
}

char *pyopencl_source(MathFunction function, bool is_double, const char *header) {
    static const char *const calls[MATH_FUNCTION_COUNT] = {
        [COMPLEX_divide] = "divide(z, w)", [COMPLEX_abs] = "abs(z)",   [COMPLEX_sqrt] = "sqrt(z)",
        [COMPLEX_exp] = "exp(z)",          [COMPLEX_log] = "log(z)",   [COMPLEX_pow] = "pow(z, w)",
        [COMPLEX_sin] = "sin(z)",          [COMPLEX_cos] = "cos(z)",   [COMPLEX_tan] = "tan(z)",
        [COMPLEX_sinh] = "sinh(z)",        [COMPLEX_cosh] = "cosh(z)", [COMPLEX_tanh] = "tanh(z)",
    };
    if (!calls[function]) return NULL;
    const char *type = is_double ? "double" : "float";
    char *source;
    if (asprintf(
            &source,
            "#define PYOPENCL_DEFINE_CDOUBLE\n"
            "#include \"%s\"\n"
            "typedef %s T;\n"
            "typedef c%s_t C;\n"
            "kernel void streaming(global const C *restrict first, global const C *restrict "
            "second,\n"
            "                      global %s *restrict results, long n, global void *fault) {\n"
            "    size_t i = get_global_id(0);\n"
            "    C z = first[i], w = second[i];\n"
            "    results[i] = c%s_%s;\n"
            "}\n",
            header, type, type, function == COMPLEX_abs ? "T" : "C", type, calls[function]) < 0)
        bench_fail("out of memory");
    return source;
}
