/* Error checks and pictures for the spectral examples. */
#include "support.h"

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void fail(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

void check(kdsl_status status) {
    if (status != KDSL_OK) fail("KDSL", kdsl_message());
}

void save_heat_map(const char *path, const float *values, int width, int height, float low,
                   float high) {
    uint8_t *pixels = malloc((size_t)width * (size_t)height * 3), *next = pixels;
    if (!pixels) fail(path, "out of memory");
    for (int y = height - 1; y >= 0; y--)
        for (int x = 0; x < width; x++) {
            /* Red rises first, then green, then blue. */
            float heat = 3 * (values[x * height + y] - low) / (high - low);
            for (int colour = 0; colour < 3; colour++)
                *next++ = (uint8_t)(255 * fminf(fmaxf(heat - (float)colour, 0), 1));
        }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_file(&image, path, 0, pixels, 0, NULL)) fail(path, image.message);
    free(pixels);
    printf("Wrote %s\n", path);
}
