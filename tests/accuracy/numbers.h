/* The numbers that the accuracy tests deal in. */
#ifndef KDSL_ACCURACY_NUMBERS_H
#define KDSL_ACCURACY_NUMBERS_H

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A reference value. It has at least 11 bits to spare, and room for any product of doubles. */
typedef long double complex Wide;
_Static_assert(LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP >= 16384, "long double is too narrow");

/* The operands of one evaluation. Real ones are x = z.re, y = w.re and t = w.im, and n is y. */
typedef struct {
    double complex z, w;
} Point;

enum { USES_Z = 1, USES_W = 2, USES_X = 4, USES_Y = 8, USES_T = 16, USES_N = 32 };

typedef struct {
    const char *name;
    int digits;
    int min_exponent, max_exponent; /* of normal numbers, as ilogb gives them */
    double min_normal, max;
} Format;

extern const Format float_format, double_format;

static inline bool is_double(const Format *format) {
    return format->digits == DBL_MANT_DIG;
}

/* Unlike re + im * I, these keep signed zeros and infinities. */
static inline Wide wide(long double re, long double im) {
    return __builtin_complex(re, im);
}

static inline double complex narrow(double re, double im) {
    return __builtin_complex(re, im);
}

static inline double complex rounded(const Format *format, double complex z) {
    return is_double(format) ? z : (double complex)(float complex)z;
}

static inline bool is_finite(Wide z) {
    return isfinite(creall(z)) && isfinite(cimagl(z));
}

static inline bool has_infinity(Wide z) {
    return isinf(creall(z)) || isinf(cimagl(z));
}

static inline bool has_nan(Wide z) {
    return isnan(creall(z)) || isnan(cimagl(z));
}

static inline bool is_whole(double complex z) {
    return cimag(z) == 0 && isfinite(creal(z)) && creal(z) == rint(creal(z));
}

#endif
