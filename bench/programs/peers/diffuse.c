#include "dialect.h"

PEER(ARRAY(const double) u, ARRAY(double) next, int d, int h, int w) {
    ROWS (row, d * h) {
        int z = row / h, y = row % h, plane = h * w;
        int is_wall = z == 0 || z == d - 1 || y == 0 || y == h - 1;
        COLUMNS (x, w) {
            int i = row * w + x;
            if (is_wall | (x == 0) | (x == w - 1))
                next[i] = u[i];
            else
                next[i] = 0.25 * u[i] + 0.125 * (u[i - plane] + u[i + plane] + u[i - w] + u[i + w] +
                                                 u[i - 1] + u[i + 1]);
        }
    }
}
