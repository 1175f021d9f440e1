#include "dialect.h"

PEER(ARRAY(const Pair) x, ARRAY(const float) h, ARRAY(Pair) y, int n, int taps) {
    EACH_ALONE (i, n) {
        float re = 0, im = 0;
#if defined(ON_CPU) && defined(_OPENMP)
#pragma omp simd reduction(+ : re, im)
#endif
        for (int k = 0; k < taps; k++) re += h[k] * x[5 * i + k].x, im += h[k] * x[5 * i + k].y;
        Pair sum = {re, im};
        y[i] = sum;
    }
}
