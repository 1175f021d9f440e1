#include "dialect.h"

PEER(ARRAY(const int) start, ARRAY(const int) column, ARRAY(const Pair) value, ARRAY(const Pair) x,
     ARRAY(Pair) y, int n) {
    EACH_ALONE (row, n) {
        Pair sum = {0, 0};
        for (int k = start[row]; k < start[row + 1]; k++)
            sum = add_product(sum, value[k], x[column[k]]);
        y[row] = sum;
    }
}
