#include "dialect.h"

PEER(ARRAY(const float) light, ARRAY(const float) gain, ARRAY(unsigned char) image, int n) {
    float red = gain[0], green = gain[1], blue = gain[2];
    EACH_ITEM (i, n) {
        int c = i % 3;
        image[i] = (unsigned char)(255.5f - 255 * expf(-(c == 0   ? red
                                                         : c == 1 ? green
                                                                  : blue) *
                                                       light[i]));
    }
}
