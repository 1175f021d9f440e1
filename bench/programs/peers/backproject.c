#include "dialect.h"

PEER(ARRAY(const float) sinogram, ARRAY(const Pair) direction, ARRAY(float) image, int n,
     int views) {
    float centre = 0.5f * (float)(n - 1);
    ROWS (y, n) {
        COLUMNS (x, n) {
            float sum = 0;
            for (int view = 0; view < views; view++) {
                Pair along = direction[view];
                float place =
                    ((float)x - centre) * along.x + ((float)y - centre) * along.y + centre;
                float below = floorf(place);
                int bin = (int)below, i = view * n + bin;
                if (bin >= 0 && bin < n - 1)
                    sum += sinogram[i] + (place - below) * (sinogram[i + 1] - sinogram[i]);
            }
            image[y * n + x] = sum;
        }
    }
}
