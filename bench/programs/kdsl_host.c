/* Runs a program through its generated launcher, or through the JIT.
 * Usage: kdsl_host SECONDS PROGRAM|FILE.kdsl INPUT.npy... OUTPUT.npy */
#include <stdlib.h>
#include <string.h>

#include "backproject.kdsl.h"
#include "contender.h"
#include "decimate.kdsl.h"
#include "deposit.kdsl.h"
#include "diffuse.kdsl.h"
#include "expose.kdsl.h"
#include "links.kdsl.h"
#include "lorenz.kdsl.h"
#include "npy.h"
#include "photons.kdsl.h"
#include "softmax.kdsl.h"
#include "sparse.kdsl.h"

static const char *program;
static kdsl_queue *queue;
static kdsl_kernel *compiled;
static kdsl_argument arrays[MOST_ARRAYS];
static size_t array_count;

#define AS(type, k) ((kdsl_##type##_array){arrays[k].buffer})
#define TRY_LAUNCHER(name, ...) \
    if (!strcmp(program, #name)) return name##_##name(queue, __VA_ARGS__)

static kdsl_status launch(void) {
    if (compiled) return kdsl_run(queue, compiled, arrays, array_count);
    TRY_LAUNCHER(backproject, AS(float, 0), AS(float2, 1), AS(float, 2));
    TRY_LAUNCHER(decimate, AS(cfloat, 0), AS(float, 1), AS(cfloat, 2));
    TRY_LAUNCHER(deposit, AS(float2, 0), AS(float, 1));
    TRY_LAUNCHER(diffuse, AS(double, 0), AS(double, 1));
    TRY_LAUNCHER(expose, AS(float, 0), AS(float, 1), AS(uchar, 2));
    TRY_LAUNCHER(links, AS(cfloat, 0), AS(cfloat, 1), AS(cfloat, 2));
    TRY_LAUNCHER(lorenz, AS(float3, 0), AS(float3, 1));
    TRY_LAUNCHER(photons, AS(uint, 0), AS(float, 1));
    TRY_LAUNCHER(softmax, AS(float, 0), AS(float, 1));
    TRY_LAUNCHER(sparse, AS(int, 0), AS(int, 1), AS(cfloat, 2), AS(cfloat, 3), AS(cfloat, 4));
    bench_fail("no launcher for %s", program);
}

static void launch_and_wait(void) {
    bench_check(launch());
    bench_check(kdsl_queue_wait(queue));
}

/* The kernel has its file's name. */
static void compile(kdsl_device *device) {
    const char *file = basename(program);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(file, "."), file);
    kdsl_module *module;
    bench_check(kdsl_module_compile_file(device, program, NULL, &module));
    bench_check(kdsl_module_kernel(module, name, &compiled));
}

int main(int count, char **arguments) {
    if (count < 4 || count > 3 + MOST_ARRAYS) return 2;
    program = arguments[2];
    array_count = (size_t)count - 3;
    kdsl_value values[MOST_ARRAYS] = {0}, *output = &values[array_count - 1];
    for (size_t k = 0; k < array_count; k++) read_npy(arguments[3 + k], &values[k]);

    double start = bench_seconds();
    kdsl_device *device;
    kdsl_buffer *buffer = NULL;
    bench_check(kdsl_device_open(NULL, &device));
    bench_check(kdsl_queue_create(device, &queue));
    if (strchr(program, '.')) compile(device);
    for (const kdsl_value *value = values; value <= output; value++) {
        kdsl_shape shape = {value->rank};
        memcpy(shape.extents, value->shape, value->rank * sizeof *value->shape);
        bench_check(kdsl_buffer_create(device, value->type->kind, shape, &buffer));
        bench_check(
            kdsl_write_async(queue, buffer, 0, value->data, kdsl_buffer_describe(buffer)->size));
        arrays[value - values] = kdsl_pass_buffer(buffer);
    }
    bench_check(launch());
    bench_check(kdsl_read(queue, buffer, 0, output->data, kdsl_buffer_describe(buffer)->size));
    print_times(bench_seconds() - start, launch_and_wait, strtod(arguments[1], NULL));

    FILE *file = fopen("result.npy", "wb");
    if (file) write_npy(file, output);
    if (!file || fclose(file)) bench_fail("cannot write result.npy");
    return 0;
}
