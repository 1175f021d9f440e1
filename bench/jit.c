/* Solves one quartic, and prints the milliseconds from its source to its roots on the host, with
 * the device already open; then those of them spent translating; then the roots. jit.py runs it. */
#include <stdio.h>

#include "bench.h"

static const char source[] = {
#include "quartic.kdsl.inc"
};

int main(void) {
    const double coefficients[5] = {2, 4, 2, 1, 1};
    kdsl_device *device;
    kdsl_queue *queue;
    kdsl_argument arguments[6] = {0};
    bench_check(kdsl_device_open(NULL, &device));
    bench_check(kdsl_queue_create(device, &queue));
    for (int i = 0; i < 5; i++) {
        bench_check(kdsl_buffer_create(device, KDSL_DOUBLE, KDSL_SHAPE(1), &arguments[i].buffer));
        bench_check(kdsl_write(queue, arguments[i].buffer, 0, &coefficients[i], sizeof(double)));
    }
    bench_check(kdsl_buffer_create(device, KDSL_CDOUBLE, KDSL_SHAPE(4, 1), &arguments[5].buffer));

    kdsl_module *module;
    kdsl_kernel *kernel;
    double roots[4][2], start = bench_seconds();
    bench_check(kdsl_module_compile(device, source, NULL, &module));
    bench_check(kdsl_module_kernel(module, "solve<double>", &kernel));
    double translated = bench_seconds();
    bench_check(kdsl_run(queue, kernel, arguments, 6));
    bench_check(kdsl_read(queue, arguments[5].buffer, 0, roots, sizeof roots));
    printf("%f %f", 1e3 * (bench_seconds() - start), 1e3 * (translated - start));
    for (int i = 0; i < 4; i++) printf(" %.17g%+.17gj", roots[i][0], roots[i][1]);
    printf("\n");

    for (int i = 0; i < 6; i++) kdsl_buffer_free(arguments[i].buffer);
    kdsl_module_free(module);
    kdsl_queue_free(queue);
    kdsl_device_free(device);
    return 0;
}
