/* Draws into voigt.png four spectral lines. Frequency runs to the right and pressure upwards: the
 * lines grow wings, and then merge. */
#include <math.h>
#include <stdio.h>

#include "support.h"
#include "voigt.kdsl.h"

enum { FREQUENCIES = 800, PRESSURES = 320 };

static kdsl_float_array upload(kdsl_queue *queue, kdsl_shape shape, const void *values,
                               size_t size) {
    kdsl_float_array array;
    check(kdsl_float_array_create(kdsl_queue_device(queue), shape, &array));
    check(kdsl_write(queue, array.buffer, 0, values, size));
    return array;
}

int main(void) {
    const float lines[4][2] = {{-9, 0.2F}, {-1.5F, 1}, {1.5F, 0.7F}, {10, 0.1F}}, step = 0.05F;
    static float frequencies[FREQUENCIES], widths[PRESSURES], picture[FREQUENCIES][PRESSURES];
    for (int i = 0; i < FREQUENCIES; i++) frequencies[i] = step * (float)i - 20;
    for (int j = 0; j < PRESSURES; j++) widths[j] = powf(10, 4.5F * (float)j / PRESSURES - 4);

    kdsl_device *device;
    kdsl_queue *queue;
    check(kdsl_device_open(NULL, &device));
    check(kdsl_queue_create(device, &queue));
    kdsl_float_array arrays[] = {
        upload(queue, KDSL_SHAPE(FREQUENCIES), frequencies, sizeof frequencies),
        upload(queue, KDSL_SHAPE(4, 2), lines, sizeof lines),
        upload(queue, KDSL_SHAPE(PRESSURES), widths, sizeof widths),
        upload(queue, KDSL_SHAPE(FREQUENCIES, PRESSURES), picture, sizeof picture),
    };
    check(voigt_spectra_float(queue, arrays[0], arrays[1], 0.4F, arrays[2], arrays[3]));
    check(kdsl_read(queue, arrays[3].buffer, 0, picture, sizeof picture));
    for (int i = 0; i < 4; i++) kdsl_buffer_free(arrays[i].buffer);
    kdsl_queue_free(queue);
    kdsl_device_free(device);

    float area = 0;
    for (int i = 0; i < FREQUENCIES; i++) {
        area += step * picture[i][0];
        for (int j = 0; j < PRESSURES; j++) picture[i][j] = log10f(picture[i][j]);
    }
    printf("At the lowest pressure the lines' area is %.3f\n", area);
    save_heat_map("voigt.png", picture[0], FREQUENCIES, PRESSURES, -5, 0);
}
