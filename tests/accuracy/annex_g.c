/* The special values of complex functions, as Annex G of C23 gives them.
 *
 * The annex gives rules for the upper half plane, or the first quadrant, and leaves the rest to
 * symmetry. Operands that are not finite and match no rule give NaN in both parts. */
#include "annex_g.h"

#include <string.h>

enum {
    ZERO = 1,
    ONE = 2,
    OTHER_POSITIVE = 4,
    MINUS_ZERO = 8,
    NEGATIVE = 16,
    INF = 32,
    MINUS_INF = 64,
    NOT_NUMBER = 128,
    ZEROS = ZERO | MINUS_ZERO,
    INFS = INF | MINUS_INF,
    FINITE = ZEROS | ONE | OTHER_POSITIVE | NEGATIVE,
    ANY = FINITE | INFS | NOT_NUMBER,
};

typedef enum {
    AS_GIVEN,
    ANY_RE_SIGN = 1,
    ANY_IM_SIGN = 2,
    SIGNS_OF_CIS = 4,  /* the parts take the signs of cos y and sin y */
    SIGN_OF_SIN_2Y = 8 /* the imaginary part does */
} Signs;

typedef struct {
    unsigned x, y;
    long double re, im;
    Signs signs;
} Rule;

#define PI M_PIl
#define OO INFINITY

// clang-format off
static const Rule acos_rules[] = {
    {ZEROS, ZERO, PI / 2, -0.0},
    {ZEROS, NOT_NUMBER, PI / 2, NAN},
    {FINITE, INF, PI / 2, -OO},
    {MINUS_INF, FINITE, PI, -OO},
    {INF, FINITE, 0, -OO},
    {MINUS_INF, INF, 3 * PI / 4, -OO},
    {INF, INF, PI / 4, -OO},
    {INFS, NOT_NUMBER, NAN, OO, ANY_IM_SIGN},
    {NOT_NUMBER, INF, NAN, -OO},
    {0}};

static const Rule acosh_rules[] = {
    {ZEROS, ZERO, 0, PI / 2},
    {ZEROS, NOT_NUMBER, NAN, PI / 2, ANY_IM_SIGN},
    {FINITE, INF, OO, PI / 2},
    {MINUS_INF, FINITE, OO, PI},
    {INF, FINITE, OO, 0},
    {MINUS_INF, INF, OO, 3 * PI / 4},
    {INF, INF, OO, PI / 4},
    {INFS, NOT_NUMBER, OO, NAN},
    {NOT_NUMBER, INF, OO, NAN},
    {0}};

static const Rule asinh_rules[] = {
    {ZERO, ZERO, 0, 0},
    {FINITE, INF, OO, PI / 2},
    {INF, FINITE, OO, 0},
    {INF, INF, OO, PI / 4},
    {INF, NOT_NUMBER, OO, NAN},
    {NOT_NUMBER, ZERO, NAN, 0},
    {NOT_NUMBER, INF, OO, NAN, ANY_RE_SIGN},
    {0}};

static const Rule atanh_rules[] = {
    {ZERO, ZERO, 0, 0},
    {ZERO | INF, NOT_NUMBER, 0, NAN},
    {ONE, ZERO, OO, 0},
    {FINITE | INF, INF, 0, PI / 2},
    {INF, FINITE, 0, PI / 2},
    {NOT_NUMBER, INF, 0, PI / 2, ANY_RE_SIGN},
    {0}};

static const Rule cosh_rules[] = {
    {ZERO, ZERO, 1, 0},
    {ZERO, INF | NOT_NUMBER, NAN, 0, ANY_IM_SIGN},
    {INF, ZERO, OO, 0},
    {INF, FINITE, OO, OO, SIGNS_OF_CIS},
    {INF, INF, OO, NAN, ANY_RE_SIGN},
    {INF, NOT_NUMBER, OO, NAN},
    {NOT_NUMBER, ZERO, NAN, 0, ANY_IM_SIGN},
    {0}};

static const Rule sinh_rules[] = {
    {ZERO, ZERO, 0, 0},
    {ZERO, INF | NOT_NUMBER, 0, NAN, ANY_RE_SIGN},
    {INF, ZERO, OO, 0},
    {INF, FINITE, OO, OO, SIGNS_OF_CIS},
    {INF, INF | NOT_NUMBER, OO, NAN, ANY_RE_SIGN},
    {NOT_NUMBER, ZERO, NAN, 0},
    {0}};

static const Rule tanh_rules[] = {
    {ZERO, ZERO, 0, 0},
    {ZERO, INF | NOT_NUMBER, 0, NAN},
    {INF, FINITE, 1, 0, SIGN_OF_SIN_2Y},
    {INF, INF | NOT_NUMBER, 1, 0, ANY_IM_SIGN},
    {NOT_NUMBER, ZERO, NAN, 0},
    {0}};

static const Rule exp_rules[] = {
    {ZEROS, ZERO, 1, 0},
    {INF, ZERO, OO, 0},
    {MINUS_INF, FINITE, 0, 0, SIGNS_OF_CIS},
    {INF, FINITE, OO, OO, SIGNS_OF_CIS},
    {MINUS_INF, INF | NOT_NUMBER, 0, 0, ANY_RE_SIGN | ANY_IM_SIGN},
    {INF, INF | NOT_NUMBER, OO, NAN, ANY_RE_SIGN},
    {NOT_NUMBER, ZERO, NAN, 0},
    {0}};

static const Rule log_rules[] = {
    {MINUS_ZERO, ZERO, -OO, PI},
    {ZERO, ZERO, -OO, 0},
    {FINITE, INF, OO, PI / 2},
    {MINUS_INF, FINITE, OO, PI},
    {INF, FINITE, OO, 0},
    {MINUS_INF, INF, OO, 3 * PI / 4},
    {INF, INF, OO, PI / 4},
    {INFS, NOT_NUMBER, OO, NAN},
    {NOT_NUMBER, INF, OO, NAN},
    {0}};

static const Rule sqrt_rules[] = {
    {ZEROS, ZERO, 0, 0},
    {ANY, INF, OO, OO},
    {MINUS_INF, FINITE, 0, OO},
    {INF, FINITE, OO, 0},
    {MINUS_INF, NOT_NUMBER, NAN, OO, ANY_IM_SIGN},
    {INF, NOT_NUMBER, OO, NAN},
    {0}};
// clang-format on

typedef enum { NEITHER, ODD, EVEN } Parity;

typedef struct {
    const char *name;
    const Rule *rules;
    Parity parity;
    bool turned;          /* it is f(iz) if even, and -i f(iz) if odd */
    double before, after; /* it is f(z + before) + after */
    long double unit;     /* of a logarithm */
} Entry;

static const Entry entries[] = {
    {"cacos", acos_rules},
    {"cacosh", acosh_rules},
    {"casinh", asinh_rules, ODD},
    {"casin", asinh_rules, ODD, true},
    {"catanh", atanh_rules, ODD},
    {"catan", atanh_rules, ODD, true},
    {"ccosh", cosh_rules, EVEN},
    {"ccos", cosh_rules, EVEN, true},
    {"csinh", sinh_rules, ODD},
    {"csin", sinh_rules, ODD, true},
    {"ctanh", tanh_rules, ODD},
    {"ctan", tanh_rules, ODD, true},
    {"cexp", exp_rules},
    {"cexpm1", exp_rules, .after = -1},
    {"clog", log_rules},
    {"clog1p", log_rules, .before = 1},
    {"clog2", log_rules, .unit = M_LN2l},
    {"clog10", log_rules, .unit = M_LN10l},
    {"csqrt", sqrt_rules},
};

static unsigned class_of(double x) {
    if (isnan(x)) return NOT_NUMBER;
    if (signbit(x)) return x == 0 ? MINUS_ZERO : isinf(x) ? MINUS_INF : NEGATIVE;
    return x == 0 ? ZERO : x == 1 ? ONE : isinf(x) ? INF : OTHER_POSITIVE;
}

static bool apply(const Entry *entry, double x, double y, Demand *demand) {
    unsigned x_class = class_of(entry->parity == NEITHER ? x : fabs(x)),
             y_class = class_of(fabs(y));
    const Rule *rule = entry->rules;
    while (rule->x && !(rule->x & x_class && rule->y & y_class)) rule++;
    if (!rule->x && isfinite(x) && isfinite(y)) return false;

    long double re = rule->x ? rule->re : NAN, im = rule->x ? rule->im : NAN;
    if (rule->signs & SIGNS_OF_CIS) {
        re = copysignl(re, cos(y));
        im = copysignl(im, sin(fabs(y)));
    }
    if (rule->signs & SIGN_OF_SIN_2Y) im = copysignl(im, sin(fabs(y)) * cos(y));
    if (signbit(y)) im = -im;
    if (signbit(x) && entry->parity == ODD) re = -re;
    if (signbit(x) && entry->parity == EVEN) im = -im;
    if (entry->unit) im /= entry->unit;

    demand->measure = EACH_PART;
    demand->value = wide(entry->after ? re + entry->after : re, im);
    demand->signs[0] =
        rule->signs & ANY_RE_SIGN || (entry->after && x == 0) ? SIGN_UNSPECIFIED : SIGN_MATTERS;
    demand->signs[1] = rule->signs & ANY_IM_SIGN ? SIGN_UNSPECIFIED : SIGN_MATTERS;
    /* Only multiples of pi may be rounded. */
    if (!(fabsl(re) - floorl(fabsl(re)) > 0 || fabsl(im) - floorl(fabsl(im)) > 0)) demand->ulps = 0;
    return true;
}

bool annex_g_demand(const char *function, double complex z, Demand *demand) {
    double x = creal(z), y = cimag(z);
    if (is_finite(z) && x != 0 && y != 0) return false;
    const Entry *entry = entries;
    while (strcmp(entry->name, function) != 0)
        if (++entry == entries + COUNT(entries)) return false;

    if (!entry->turned) return apply(entry, entry->before ? x + entry->before : x, y, demand);
    if (!apply(entry, -y, x, demand)) return false;
    if (entry->parity == ODD) {
        SignRule re_sign = demand->signs[0];
        demand->value = wide(cimagl(demand->value), -creall(demand->value));
        demand->signs[0] = demand->signs[1];
        demand->signs[1] = re_sign;
    }
    return true;
}
