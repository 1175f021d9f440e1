/* The math benchmark's peers on a CPU: the C library under OpenMP, and PyOpenCL's header. */
#include "math_cpu_peers.h"

#include <stdio.h>
#include <tgmath.h>

#include "bench.h"

#define abs fabs
#define T(x) ((Real)(x))
#define LOOP(name, type, expression)                                                    \
    static void name(const void *first, const void *second, void *results, int count) { \
        typedef type Real;                                                              \
        typedef type complex Complex; /* NOLINT(bugprone-macro-parentheses) */          \
        _Pragma("omp parallel for") for (int i = 0; i < count; i++) {                   \
            Complex z = ((const Complex *)first)[i], w = ((const Complex *)second)[i];  \
            (void)w, (void)T(0);                                                        \
            ((__typeof__(expression) *)results)[i] = (expression);                      \
        }                                                                               \
    }
#define LOOPS(identifier, kind, domain, text, expression) \
    LOOP(identifier##_in_float, float, expression)        \
    LOOP(identifier##_in_double, double, expression)
MATH_COMPLEX_FUNCTIONS(LOOPS)

#define ENTRY(identifier, ...) [identifier] = {identifier##_in_float, identifier##_in_double},
static void (*const loops[][2])(const void *, const void *, void *,
                                int) = {MATH_COMPLEX_FUNCTIONS(ENTRY)};

void c_library_evaluate(const HostLoop *loop) {
    loops[loop->function][loop->is_double](loop->first, loop->second, loop->results, loop->count);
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
