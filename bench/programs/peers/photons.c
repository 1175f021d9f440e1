#include "dialect.h"

HELPER float next_uniform(unsigned *state) {
    *state = *state * 747796405U + 2891336453U;
    return (float)(*state >> 8) * 0x1p-24f + 0x1p-25f;
}

PEER(ARRAY(const unsigned) seed, ARRAY(float) depth, int n) {
    EACH_ALONE (i, n) {
        unsigned state = seed[i];
        float z = 0, cosine = 1;
        for (;;) {
            z -= cosine * logf(next_uniform(&state));
            if (z < 0 || z > 12) break;
            float fate = next_uniform(&state);
            if (fate > 0.95f) break;
            float turn = next_uniform(&state);
            cosine = 2 * (fate < 0.25f ? sqrtf(turn) : turn) - 1;
        }
        depth[i] = z;
    }
}
