/* Draws the basins of Newton's method into newton.png. */
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

#include "newton.kdsl.h"

enum { WIDTH = 960, HEIGHT = 640 };

static void check(kdsl_status status) {
    if (status == KDSL_OK) return;
    fprintf(stderr, "%s\n", kdsl_message());
    exit(EXIT_FAILURE);
}

int main(void) {
    kdsl_device *device;
    kdsl_queue *queue;
    kdsl_uchar_array rgb;
    check(kdsl_device_open(NULL, &device));
    check(kdsl_queue_create(device, &queue));
    check(kdsl_uchar_array_create(device, KDSL_SHAPE(HEIGHT, WIDTH, 3), &rgb));

    static uint8_t pixels[HEIGHT * WIDTH * 3];
    check(newton_paint(queue, 2, rgb));
    check(kdsl_uchar_array_read(queue, rgb, pixels, sizeof pixels));
    kdsl_buffer_free(rgb.buffer);
    kdsl_queue_free(queue);
    kdsl_device_free(device);

    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_file(&image, "newton.png", 0, pixels, 0, NULL)) {
        fprintf(stderr, "newton.png: %s\n", image.message);
        return EXIT_FAILURE;
    }
    puts("Wrote newton.png");
    return EXIT_SUCCESS;
}
