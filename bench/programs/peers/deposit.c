#include "dialect.h"

PEER(ARRAY(const Pair) position, ARRAY(float) charge, int n) {
    EACH_ALONE (i, n) {
        Pair p = position[i];
        int x = (int)p.x, y = (int)p.y, cell = 500 * y + x;
        float right = p.x - (float)x, up = p.y - (float)y;
        ADD_ATOMICALLY(charge[cell], (1 - up) * (1 - right));
        ADD_ATOMICALLY(charge[cell + 1], (1 - up) * right);
        ADD_ATOMICALLY(charge[cell + 500], up * (1 - right));
        ADD_ATOMICALLY(charge[cell + 501], up * right);
    }
}
