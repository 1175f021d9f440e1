/* Holds the special functions to the bounds in docs/special-functions.md, on the default device.
 *
 * Usage: special [POINTS]     sampled for each row (600) */
#include <stdio.h>

#include "evaluator.h"
#include "special_references.h"
#include "support.h"

/* Where a function crosses zero, errors count in ULP of the terms that cancel there. */
typedef enum {
    OF_EACH_PART,
    OF_MODULUS,
    OF_AT_LEAST_ONE,
    OF_AMPLITUDE, /* min(|x|^order, |x|^-1/2) */
    OF_SUMMANDS   /* the values at z and -z, whichever is larger */
} Scale;

/* Half of the samples are spread evenly, and half over the sixty binades below the larger end. */
typedef struct {
    double low, high;
} Range;

typedef struct {
    const char *expression;
    Special function;
    Scale scale;
    double ulps;
    Range x, y;
    bool is_diagonal; /* then y gives the range of y^2 - x^2, and the sign of x is that of y */
} Row;

static const Row rows[] = {
    {"erf(x)", ERF, OF_EACH_PART, 4, {-7, 7}},
    {"erfc(x)", ERFC, OF_EACH_PART, 6, {-7, 28}},
    {"tgamma(x)", TGAMMA, OF_EACH_PART, 10, {-45, 36}},
    {"tgamma(x)", TGAMMA, OF_EACH_PART, 10, {-190, 173}},
    {"lgamma(x)", LGAMMA, OF_EACH_PART, 8, {0, 10}},
    {"lgamma(x)", LGAMMA, OF_EACH_PART, 8, {0, 1e19}},
    {"lgamma(x)", LGAMMA, OF_AT_LEAST_ONE, 8, {-30, 0}},
    {"lgamma(x)", LGAMMA, OF_AT_LEAST_ONE, 8, {-1e6, 0}},
    {"j0(x)", J0, OF_AMPLITUDE, 16, {-16, 16}},
    {"j0(x)", J0, OF_AMPLITUDE, 16, {0, 1e19}},
    {"j0(x)", J0, OF_AMPLITUDE, 16, {0, 3e38}},
    {"j1(x)", J1, OF_AMPLITUDE, 16, {-16, 16}},
    {"j1(x)", J1, OF_AMPLITUDE, 16, {0, 1e19}},
    {"j1(x)", J1, OF_AMPLITUDE, 16, {-3e38, 0}},
    {"i0(x)", I0, OF_EACH_PART, 8, {-16, 16}},
    {"i0(x)", I0, OF_EACH_PART, 8, {0, 720}},
    {"faddeeva(z)", FADDEEVA, OF_MODULUS, 12, {-8, 8}, {0, 8}},
    {"faddeeva(z)", FADDEEVA, OF_EACH_PART, 48, {-12, 12}, {0, 8}},
    {"faddeeva(z)", FADDEEVA, OF_EACH_PART, 48, {-1e10, 1e10}, {0, 1e10}},
    {"faddeeva(z)", FADDEEVA, OF_SUMMANDS, 12, {-9, 9}, {-9, 0}},
    {"faddeeva(z)", FADDEEVA, OF_SUMMANDS, 12, {-3e3, 0}, {-40, 40}, true},
    {"faddeeva(z)", FADDEEVA, OF_SUMMANDS, 12, {-1e8, 0}, {-40, 40}, true},
    {"faddeeva(z)", FADDEEVA, OF_SUMMANDS, 12, {-1e19, 0}, {-40, 40}, true},
    {"erf(z)", COMPLEX_ERF, OF_MODULUS, 6, {-0.7, 0.7}, {-0.7, 0.7}},
    {"erf(z)", COMPLEX_ERF, OF_AT_LEAST_ONE, 16, {-9, 9}, {-9, 9}},
    {"erf(z)", COMPLEX_ERF, OF_AT_LEAST_ONE, 16, {-3e3, 3e3}, {-40, 40}, true},
    {"erfc(z)", COMPLEX_ERFC, OF_MODULUS, 16, {0, 28}, {-9, 9}},
    {"erfc(z)", COMPLEX_ERFC, OF_MODULUS, 16, {0, 3e3}, {-40, 40}, true},
    {"erfc(z)", COMPLEX_ERFC, OF_MODULUS, 16, {0, 1e19}, {-40, 40}, true},
    {"erfc(z)", COMPLEX_ERFC, OF_AT_LEAST_ONE, 16, {-9, 0}, {-9, 9}},
};

static double draw(Range range, unsigned short state[3]) {
    double value = range.low + (range.high - range.low) * erand48(state);
    return erand48(state) < 0.5 ? value : value * exp2(-60 * pow(erand48(state), 2));
}

static double complex draw_point(const Row *row, const Format *format, unsigned short state[3]) {
    double x = creal(rounded(format, draw(row->x, state))), y = draw(row->y, state);
    if (row->is_diagonal) y = copysign((double)sqrtl(fabsl((long double)x * x + y)), x);
    return rounded(format, narrow(x, y));
}

static long double scale_of(const Row *row, double complex at, Wide exact) {
    long double size = cabsl(exact), x = fabs(creal(at));
    switch (row->scale) {
    case OF_AT_LEAST_ONE: return fmaxl(size, 1);
    case OF_AMPLITUDE: return fminl(row->function == J1 ? x : 1, 1 / sqrtl(x));
    case OF_SUMMANDS: return fmaxl(size, cabsl(special_reference(row->function, -at)));
    default: return size;
    }
}

/* Overflow counts as the next power of two, and a NaN as an infinite error. */
static long double gap(long double result, long double exact, const Format *format) {
    long double limit = ldexpl(1, format->max_exponent + 1);
    if (isnan(result) || isnan(exact)) return isnan(result) && isnan(exact) ? 0 : INFINITY;
    return fabsl(fminl(fmaxl(result, -limit), limit) - fminl(fmaxl(exact, -limit), limit));
}

static long double ulp(long double value, const Format *format) {
    long double size = fminl(fmaxl(fabsl(value), format->min_normal), format->max);
    return ldexpl(1, ilogbl(size) + 1 - format->digits);
}

static double error_at(const Row *row, const Format *format, double complex at,
                       double complex result) {
    Wide exact = special_reference(row->function, at);
    long double re = gap(creal(result), creall(exact), format);
    long double im = gap(cimag(result), cimagl(exact), format);
    if (row->scale == OF_EACH_PART)
        return (double)fmaxl(re / ulp(creall(exact), format), im / ulp(cimagl(exact), format));
    return (double)(hypotl(re, im) / ulp(scale_of(row, at, exact), format));
}

static bool holds(const Row *row, Evaluator *evaluator, const Subject *subject, int count) {
    static Point points[MOST_POINTS];
    static double complex results[MOST_POINTS];
    unsigned short state[3] = {1, 2, 3};
    double worst = 0;
    double complex worst_at = 0;
    for (int left = count; left > 0; left -= MOST_POINTS) {
        int batch = left < MOST_POINTS ? left : MOST_POINTS;
        for (int i = 0; i < batch; i++) points[i].z = draw_point(row, subject->format, state);
        evaluate(evaluator, subject, points, batch, results);
        for (int i = 0; i < batch; i++) {
            double error = error_at(row, subject->format, points[i].z, results[i]);
            if (error <= worst) continue;
            worst = error;
            worst_at = points[i].z;
        }
    }
    printf("%-4s %-6s %-11s x from %g to %g: worst %.2f of %g ULP at %.17g%+.17gi\n",
           worst <= row->ulps ? "ok" : "FAIL", subject->format->name, row->expression, row->x.low,
           row->x.high, worst, row->ulps, creal(worst_at), cimag(worst_at));
    return worst <= row->ulps;
}

static int count_failures(kdsl_device *device, const Format *format, int count) {
    Subject subjects[COMPLEX_ERFC + 1] = {0};
    for (size_t i = 0; i < COUNT(rows); i++) {
        subjects[rows[i].function].format = format;
        snprintf(subjects[rows[i].function].expression, EXPRESSION_SIZE, "%s", rows[i].expression);
    }
    Evaluator *evaluator = evaluator_create(device, NULL, subjects, COUNT(subjects));
    if (!evaluator) exit(1);
    int failures = 0;
    for (size_t i = 0; i < COUNT(rows); i++)
        failures += !holds(&rows[i], evaluator, &subjects[rows[i].function], count);
    evaluator_free(evaluator);
    return failures;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 600;
    if (count < 1 || count > 1000000000) give_up("'%s' is not a number of points", argv[1]);
    kdsl_device *device;
    require(kdsl_device_open(NULL, &device));
    int failures = count_failures(device, &float_format, (int)count);
    if (kdsl_device_describe(device)->has_doubles)
        failures += count_failures(device, &double_format, (int)count);
    kdsl_device_free(device);
    return failures != 0;
}
