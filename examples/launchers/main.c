/* Solves a quartic through a generated launcher. CMake, Make and Meson can each build it. */
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

#include "quartic.kdsl.h"

static void check(kdsl_status status) {
    if (status == KDSL_OK) return;
    fprintf(stderr, "%s\n", kdsl_message());
    exit(EXIT_FAILURE);
}

int main(void) {
    kdsl_device *device;
    kdsl_queue *queue;
    check(kdsl_device_open(NULL, &device));
    check(kdsl_queue_create(device, &queue));

    const float coefficients[5] = {2, 4, 2, 1, 1};
    kdsl_float_array in[5];
    for (int i = 0; i < 5; i++) {
        check(kdsl_float_array_create(device, KDSL_SHAPE(1), &in[i]));
        check(kdsl_float_array_write(queue, in[i], &coefficients[i], 1));
    }
    kdsl_cfloat_array out;
    check(kdsl_cfloat_array_create(device, KDSL_SHAPE(4, 1), &out));

    float complex roots[4];
    check(quartic_solve_float(queue, in[0], in[1], in[2], in[3], in[4], out));
    check(kdsl_cfloat_array_read(queue, out, roots, 4));
    for (int i = 0; i < 4; i++) printf("%.5f%+.5fi\n", crealf(roots[i]), cimagf(roots[i]));

    for (int i = 0; i < 5; i++) kdsl_buffer_free(in[i].buffer);
    kdsl_buffer_free(out.buffer);
    kdsl_queue_free(queue);
    kdsl_device_free(device);
    return EXIT_SUCCESS;
}
