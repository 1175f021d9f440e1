/* Draws into spectrogram.png a rising tone that crosses a quieter, wavering one. */
#include <math.h>

#include "spectrogram.kdsl.h"
#include "support.h"

enum { FRAME = 1024, BINS = FRAME / 2, FRAMES = 800, HOP = 128 };
enum { LENGTH = (FRAMES - 1) * HOP + FRAME };

int main(void) {
    const double turn = 4 * acos(0);
    static float samples[LENGTH];
    for (int k = 0; k < LENGTH; k++) {
        double time = (double)k / LENGTH;
        double rising = sin(turn * 0.15 * k * time * time);
        double wavering = sin(turn * 0.25 * k + 1200 * sin(turn * 5 * time));
        samples[k] = (float)(rising + 0.1 * wavering);
    }

    kdsl_device *device;
    kdsl_queue *queue;
    kdsl_float_array signal, decibels;
    check(kdsl_device_open(NULL, &device));
    check(kdsl_queue_create(device, &queue));
    check(kdsl_float_array_create(device, KDSL_SHAPE(LENGTH), &signal));
    check(kdsl_float_array_create(device, KDSL_SHAPE(FRAMES, BINS), &decibels));

    static float levels[FRAMES * BINS];
    check(kdsl_float_array_write(queue, signal, samples, LENGTH));
    check(spectrogram_analyse(queue, signal, HOP, decibels));
    check(kdsl_float_array_read(queue, decibels, levels, (size_t)FRAMES * BINS));
    kdsl_buffer_free(signal.buffer);
    kdsl_buffer_free(decibels.buffer);
    kdsl_queue_free(queue);
    kdsl_device_free(device);

    save_heat_map("spectrogram.png", levels, FRAMES, BINS, -100, 0);
}
