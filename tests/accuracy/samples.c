/* Seeded points, crowded where functions break. Every function draws on the same mixtures, which
 * know nothing of how the library is written. */
#include "samples.h"

#include <mpfr.h>

/* ---- Randomness ---- */

static uint64_t random_bits(Sampler *sampler) { /* SplitMix64 */
    uint64_t bits = sampler->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static int between(Sampler *sampler, int low, int high) {
    return low + (int)(((random_bits(sampler) >> 32) * (uint64_t)(high - low + 1)) >> 32);
}

static double either_sign(Sampler *sampler, double x) {
    return between(sampler, 0, 1) ? -x : x;
}

/* All 53 bits are random, however small the result. */
static double up_to(Sampler *sampler, double limit) {
    return limit * 0x1p-63 * (double)(int64_t)random_bits(sampler);
}

static double in_binades(Sampler *sampler, int low, int high) {
    double significand = 1 + fabs(up_to(sampler, 1));
    return either_sign(sampler, ldexp(significand, between(sampler, low, high)));
}

/* At any relative distance from a half down to none. */
static double near(Sampler *sampler, double x) {
    return x + x * in_binades(sampler, -sampler->format->digits - 3, -2);
}

/* ---- Landmarks ---- */

/* For each binade from 2^0 up, a number about as near a multiple of pi/2 as any below its top. */
static double hardest_angles[2][DBL_MAX_EXP];

/* m * unit is nearest a whole number where m is a denominator of unit's continued fraction. */
static double hardest_angle(int digits, int binade) {
    mpfr_t rest;
    mpfr_init2(rest, binade + 4 * digits);
    mpfr_const_pi(rest, MPFR_RNDN);
    mpfr_ui_div(rest, 2, rest, MPFR_RNDN);
    mpfr_mul_2si(rest, rest, binade + 1 - digits, MPFR_RNDN);
    long double previous = 0, multiple = 1;
    for (;;) {
        mpfr_frac(rest, rest, MPFR_RNDN);
        mpfr_ui_div(rest, 1, rest, MPFR_RNDN);
        long double next = floorl(mpfr_get_ld(rest, MPFR_RNDZ)) * multiple + previous;
        if (next >= ldexp(1, digits)) break;
        previous = multiple;
        multiple = next;
    }
    mpfr_clear(rest);
    return ldexp((double)multiple, binade + 1 - digits);
}

void samples_start(void) {
    for (int binade = 0; binade <= float_format.max_exponent; binade++)
        hardest_angles[0][binade] = hardest_angle(float_format.digits, binade);
    for (int binade = 0; binade <= double_format.max_exponent; binade++)
        hardest_angles[1][binade] = hardest_angle(double_format.digits, binade);
}

/* The power of two at which something overflows, underflows or stops mattering beside 1. */
static double threshold_exponent(Sampler *sampler) {
    const Format *format = sampler->format;
    int top = format->max_exponent + 1, bottom = format->min_exponent - format->digits;
    const int exponents[] = {top,        top + 1,      format->min_exponent, bottom,
                             bottom + 1, top - bottom, format->digits,       format->digits + 1};
    return exponents[between(sampler, 0, COUNT(exponents) - 1)];
}

static double landmark(Sampler *sampler) {
    const Format *format = sampler->format;
    switch (between(sampler, 0, 7)) {
    case 0:
    case 1: return 1;
    case 2: return threshold_exponent(sampler) * M_LN2 / between(sampler, 1, 2);
    case 3: return threshold_exponent(sampler);
    case 4: return exp2(between(sampler, -16, 40) / 2.0);
    case 5: /* guards test the exponent of a number or of its square */
        return exp2(between(sampler, 2 * format->min_exponent, 2 * format->max_exponent + 1) / 2.0);
    case 6: return between(sampler, 1, 128) / 64.0; /* where tables step */
    default: return between(sampler, 1, 64) * M_LN2 / 2;
    }
}

/* ---- Mixtures ---- */

static double any_real(Sampler *sampler) {
    const Format *format = sampler->format;
    int digits = format->digits, top = format->max_exponent;
    int kind = between(sampler, 0, 99);
    if (kind < 15) return up_to(sampler, 4);
    if (kind < 20) return up_to(sampler, 1);
    if (kind < 25) return up_to(sampler, top);
    if (kind < 35) return in_binades(sampler, -8, 8);
    if (kind < 47) return in_binades(sampler, -digits - 8, digits + 8);
    if (kind < 62) return in_binades(sampler, format->min_exponent - digits, top);
    if (kind < 64) return in_binades(sampler, top - 2, top);
    if (kind < 66) return in_binades(sampler, format->min_exponent - digits, format->min_exponent);
    if (kind < 84) return either_sign(sampler, near(sampler, landmark(sampler)));
    if (kind < 88) return near(sampler, between(sampler, -16, 16) * M_PI_4);
    if (kind < 92) return (double)(rint(in_binades(sampler, 0, digits)) * M_PI_2l);
    if (kind < 94) {
        int binade = between(sampler, 0, between(sampler, 0, 1) ? digits : top);
        return either_sign(sampler, hardest_angles[is_double(format)][binade]);
    }
    double half_whole = rint(in_binades(sampler, -2, kind < 97 ? 4 : digits + 1)) / 2;
    return kind % 2 ? half_whole : near(sampler, half_whole);
}

static double complex in_any_octant(Sampler *sampler, double a, double b) {
    a = either_sign(sampler, a);
    b = either_sign(sampler, b);
    return between(sampler, 0, 1) ? narrow(a, b) : narrow(b, a);
}

static double complex on_unit_circle(Sampler *sampler) {
    double a = between(sampler, 0, 1) ? up_to(sampler, 1) : 1 - fabs(1 - near(sampler, 1));
    a = creal(rounded(sampler->format, a));
    double b = sqrt((1 - a) * (1 + a));
    return in_any_octant(sampler, a, between(sampler, 0, 1) ? b : near(sampler, b));
}

static double complex any_complex(Sampler *sampler) {
    int kind = between(sampler, 0, 99), digits = sampler->format->digits;
    if (kind < 12) return on_unit_circle(sampler);
    if (kind < 14) return on_unit_circle(sampler) - 1;
    if (kind < 32) {
        double limit = kind < 27 ? 4 : 1.5, re = up_to(sampler, limit);
        return narrow(re, up_to(sampler, limit));
    }
    double a = any_real(sampler);
    if (kind < 62) return narrow(a, any_real(sampler));
    if (kind < 70) return in_any_octant(sampler, a, 0);
    if (kind < 77) return in_any_octant(sampler, a, a * up_to(sampler, 1));
    if (kind < 80) return in_any_octant(sampler, a, near(sampler, a));
    if (kind < 88) return in_any_octant(sampler, a, a * in_binades(sampler, -2 * digits, -1));
    if (kind < 92) return in_any_octant(sampler, 1, a);
    double near_one = near(sampler, 1);
    return in_any_octant(sampler, near_one, kind < 95 ? a : in_binades(sampler, -2 * digits, -1));
}

/* ---- Second operands, which are most telling when they suit the first ---- */

static double complex partner(Sampler *sampler, double complex z) {
    int kind = between(sampler, 0, 9);
    if (kind < 5) return any_complex(sampler);
    double complex turned = in_any_octant(sampler, near(sampler, creal(z)), cimag(z));
    if (kind < 7) return turned; /* a part of the product or quotient cancels */
    if (kind < 9) return cabs(z) * on_unit_circle(sampler) * in_binades(sampler, -4, 4);
    return turned * exp2(-threshold_exponent(sampler)) * up_to(sampler, 2);
}

static double complex exponent_for(Sampler *sampler, double complex z) {
    int kind = between(sampler, 0, 19);
    if (kind < 2) return between(sampler, -20, 20);
    if (kind < 3) return between(sampler, -40, 40) / 2.0;
    if (kind < 6) return any_complex(sampler);
    double limit = kind < 10 ? 4 : kind < 17 ? 16 : fabs(in_binades(sampler, 4, 20));
    double im = between(sampler, 0, 3) && (sampler->operands & USES_W) ? up_to(sampler, limit) : 0;
    if (kind < 14) return narrow(up_to(sampler, limit), im);

    /* Aim the result anywhere in range, or at an end of it. */
    double threshold = threshold_exponent(sampler) * M_LN2;
    double goal = between(sampler, 0, 3) ? up_to(sampler, threshold) : near(sampler, threshold);
    double re = (goal + im * carg(z)) / log(cabs(z));
    return narrow(between(sampler, 0, 3) ? re : rint(re), im);
}

static double scale_for(Sampler *sampler, double x) {
    int kind = between(sampler, 0, 9), top = sampler->format->max_exponent;
    if (kind < 1) return in_binades(sampler, 0, 30);
    if (kind < 6) return up_to(sampler, 2.5 * top);
    return threshold_exponent(sampler) - logb(x) + between(sampler, -30, 30);
}

static double third_for(Sampler *sampler, double x, double y) {
    int kind = between(sampler, 0, 3);
    return kind == 0   ? any_real(sampler)
           : kind == 1 ? near(sampler, -x * y)
                       : fabs(up_to(sampler, 1));
}

Point sample(Sampler *sampler) {
    unsigned operands = sampler->operands;
    bool real_pair = (operands & USES_X) && (operands & USES_Y) && !sampler->is_power;
    Point point = {operands & USES_Z || real_pair ? any_complex(sampler) : any_real(sampler), 0};
    double x = creal(point.z), y = cimag(point.z);

    if (sampler->is_power) {
        if (operands & USES_X && between(sampler, 0, 1)) point.z = fabs(x);
        if (operands & (USES_W | USES_Y | USES_N))
            point.w = exponent_for(sampler, rounded(sampler->format, point.z));
    } else if (real_pair) {
        point.w = narrow(y, operands & USES_T ? third_for(sampler, x, y) : 0);
    } else if (operands & USES_N) {
        point.w = scale_for(sampler, x);
    } else if (operands & (USES_W | USES_Y)) {
        point.w = partner(sampler, point.z);
    }
    return point;
}

Point sample_near(Sampler *sampler, Point point) {
    double parts[] = {creal(point.z), cimag(point.z), creal(point.w), cimag(point.w)};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (between(sampler, 0, 2)) parts[i] = near(sampler, parts[i]);
    return (Point){narrow(parts[0], parts[1]), narrow(parts[2], parts[3])};
}
