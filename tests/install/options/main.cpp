// Launches kernels.kdsl from C++ and prints what happens.
#include <iostream>

#include "kernels.kdsl.h"

static void report(kdsl_status status) {
    if (status != KDSL_OK) std::cout << kdsl_message() << '\n';
}

static void fill(kdsl_queue *queue) {
    kdsl_cfloat_array y;
    std::complex<float> values[6];
    report(kdsl_cfloat_array_create(kdsl_queue_device(queue), kdsl_shape{1, {6}}, &y));
    report(my_fill_cfloat_3(queue, {1, 2}, y, 2));
    report(kdsl_cfloat_array_read(queue, y, values, 6));
    std::cout << values[5] << '\n';
    report(my_fill_cfloat_3(queue, {1, 2}, y, 3)); // y is too short for this
    kdsl_buffer_free(y.buffer);
}

static void move(kdsl_queue *queue) {
    Body host[2] = {{}, {5, {1, 2, 3}, {{}, {1, 1}}}};
    kdsl_Body_array bodies;
    report(kdsl_Body_array_create(kdsl_queue_device(queue), kdsl_shape{1, {2}}, &bodies));
    report(kdsl_Body_array_write(queue, bodies, host, 2));

    kdsl_launch *launch;
    report(my_move_prepare(queue, bodies, {0, 0, 8}, {3, 0.25}, {0, 2}, 1, &launch));
    report(kdsl_launch_enqueue(launch));
    report(kdsl_launch_enqueue(launch));
    kdsl_launch_free(launch);
    report(kdsl_Body_array_read(queue, bodies, host, 2));
    std::cout << +host[1].new_ << ' ' << host[1].at.z << ' ' << host[1].phase[1] << '\n';

    report(my_move(queue, bodies, {}, {}, {}, 7)); // there is no such body
    report(kdsl_queue_wait(queue));
    report(my_move(nullptr, bodies, {}, {}, {}, 0));
    kdsl_buffer_free(bodies.buffer);
}

int main() {
    kdsl_device *device;
    kdsl_queue *queue;
    report(kdsl_device_open(nullptr, &device));
    report(kdsl_queue_create(device, &queue));
    fill(queue);
    move(queue);
    kdsl_queue_free(queue);
    kdsl_device_free(device);
}
