/* What the spectral examples share. Both functions exit with a message if something fails. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "kdsl.h"

void check(kdsl_status status);

/* Saves values[width][height] as a PNG, with the first index running right and the second up.
 * `low` and anything under it is black, and `high` is white. */
void save_heat_map(const char *path, const float *values, int width, int height, float low,
                   float high);

#endif
