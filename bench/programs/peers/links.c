#include "dialect.h"

HELPER void multiply(const Pair *a, const Pair *b, Pair *c) {
    UNROLLED
    for (int e = 0; e < 9; e++) {
        Pair sum = {0, 0};
        UNROLLED
        for (int k = 0; k < 3; k++) sum = add_product(sum, a[e / 3 * 3 + k], b[3 * k + e % 3]);
        c[e] = sum;
    }
}

PEER(ARRAY(const Pair) a, ARRAY(const Pair) b, ARRAY(Pair) c, int n) {
    EACH_ALONE (site, n) {
        Pair u[9], v[9], product[9];
        UNROLLED
        for (int e = 0; e < 9; e++) u[e] = a[9 * site + e], v[e] = b[9 * site + e];
        multiply(u, v, product);
        multiply(product, u, v);
        UNROLLED
        for (int e = 0; e < 9; e++) c[9 * site + e] = v[e];
    }
}
