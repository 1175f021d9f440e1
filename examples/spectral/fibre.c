/* Draws into fibre.png a pulse of twice a soliton's height. It narrows until it is twice
 * as high again, and recovers, every π/2 along the fibre. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

#include "fibre.kdsl.h"
#include "support.h"

enum { SAMPLES = 1024, SHOWN = 320, COLUMNS = 800, STEPS_A_COLUMN = 4, PERIODS = 3 };

int main(void) {
    const float duration = 24, dz = PERIODS * acosf(0) / (COLUMNS * STEPS_A_COLUMN);
    static float complex pulse[SAMPLES];
    for (int k = 0; k < SAMPLES; k++) pulse[k] = 2 / coshf(duration * ((float)k / SAMPLES - 0.5F));

    kdsl_device *device;
    kdsl_queue *queue;
    kdsl_cfloat_array field;
    check(kdsl_device_open(NULL, &device));
    check(kdsl_queue_create(device, &queue));
    check(kdsl_cfloat_array_create(device, KDSL_SHAPE(1, SAMPLES), &field));
    check(kdsl_cfloat_array_write(queue, field, pulse, SAMPLES));

    static float heights[COLUMNS * SHOWN];
    float highest = 0;
    for (int column = 0; column < COLUMNS; column++) {
        check(fibre_propagate_float(queue, field, duration, dz, STEPS_A_COLUMN));
        check(kdsl_cfloat_array_read(queue, field, pulse, SAMPLES));
        for (int k = 0; k < SHOWN; k++)
            heights[column * SHOWN + k] = cabsf(pulse[(SAMPLES - SHOWN) / 2 + k]);
        highest = fmaxf(highest, cabsf(pulse[SAMPLES / 2]));
    }
    kdsl_buffer_free(field.buffer);
    kdsl_queue_free(queue);
    kdsl_device_free(device);

    printf("The peak rose to %.1f and is back at %.1f\n", highest, cabsf(pulse[SAMPLES / 2]));
    save_heat_map("fibre.png", heights, COLUMNS, SHOWN, 0, 4);
}
