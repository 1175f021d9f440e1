#include "dialect.h"

PEER(ARRAY(const float) start, ARRAY(float) end, int n) {
    EACH_ITEM (i, n) {
        float x = start[3 * i], y = start[3 * i + 1], z = start[3 * i + 2];
        for (int step = 0; step < 1000; step++) {
            float u = x + 0.0005f * (10 * (y - x)), v = y + 0.0005f * (x * (28 - z) - y),
                  w = z + 0.0005f * (x * y - 8.0f / 3 * z);
            x += 0.001f * (10 * (v - u));
            y += 0.001f * (u * (28 - w) - v);
            z += 0.001f * (u * v - 8.0f / 3 * w);
        }
        end[3 * i] = x, end[3 * i + 1] = y, end[3 * i + 2] = z;
    }
}
