/* What the benchmarks share: checked calls, timing, test data and the reporting of figures. */
#include "bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TIMED_RUNS = 5 };

void bench_fail(const char *format, ...) {
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

void bench_check(kdsl_status status) {
    if (status != KDSL_OK) bench_fail("%s", kdsl_message());
}

void *bench_allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) bench_fail("out of memory");
    return memory;
}

double bench_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* All runs are enqueued before the first wait, so the device never idles between two events. */
double bench_time(kdsl_queue *queue, void (*enqueue)(void *context), void *context) {
    kdsl_event *events[TIMED_RUNS + 1];
    for (int i = 0; i <= TIMED_RUNS; i++)
        bench_check(kdsl_event_create(kdsl_queue_device(queue), &events[i]));
    for (int i = 0; i <= TIMED_RUNS; i++) {
        enqueue(context);
        bench_check(kdsl_event_record(events[i], queue));
    }
    bench_check(kdsl_queue_wait(queue));

    double milliseconds[TIMED_RUNS];
    for (int i = 0; i < TIMED_RUNS; i++)
        bench_check(kdsl_event_elapsed(events[i], events[i + 1], &milliseconds[i]));
    for (int i = 0; i <= TIMED_RUNS; i++) kdsl_event_free(events[i]);
    return bench_median(milliseconds, TIMED_RUNS);
}

static void enqueue_launch(void *launch) {
    bench_check(kdsl_launch_enqueue(launch));
}

double bench_time_launch(kdsl_queue *queue, kdsl_launch *launch) {
    return bench_time(queue, enqueue_launch, launch);
}

typedef struct {
    kdsl_queue *queue;
    kdsl_buffer *to, *from;
} Copy;

static void enqueue_copy(void *context) {
    const Copy *copy = context;
    size_t size = kdsl_buffer_describe(copy->from)->size;
    bench_check(kdsl_copy(copy->queue, copy->to, 0, copy->from, 0, size));
}

double bench_time_copy(kdsl_queue *queue, kdsl_buffer *to, kdsl_buffer *from) {
    return bench_time(queue, enqueue_copy, &(Copy){queue, to, from});
}

double bench_time_host(void (*work)(void *context), void *context) {
    double milliseconds[TIMED_RUNS];
    work(context);
    for (int i = 0; i < TIMED_RUNS; i++) {
        double start = bench_seconds();
        work(context);
        milliseconds[i] = 1e3 * (bench_seconds() - start);
    }
    return bench_median(milliseconds, TIMED_RUNS);
}

double bench_get(const void *reals, bool is_double, size_t index) {
    return is_double ? ((const double *)reals)[index] : ((const float *)reals)[index];
}

void bench_set(void *reals, bool is_double, size_t index, double value) {
    if (is_double)
        ((double *)reals)[index] = value;
    else
        ((float *)reals)[index] = (float)value;
}

double bench_uniform(uint64_t *state, double low, double high) {
    *state = *state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator */
    return low + (high - low) * 0x1p-53 * (double)(*state >> 11);
}

void bench_figure(const char *name, double value, const char *detail_format, ...) {
    printf("figure %s %.4g ", name, value);
    va_list arguments;
    va_start(arguments, detail_format);
    vprintf(detail_format, arguments);
    va_end(arguments);
    putchar('\n');
}

kdsl_queue *bench_open(void) {
    setlinebuf(stdout);
    kdsl_device *device;
    kdsl_queue *queue;
    bench_check(kdsl_device_open(NULL, &device));
    bench_check(kdsl_queue_create(device, &queue));
    const kdsl_device_info *info = kdsl_device_describe(device);
    printf("%s, %s\n", info->name, info->driver);
    return queue;
}

void bench_close(kdsl_queue *queue) {
    kdsl_device *device = kdsl_queue_device(queue);
    kdsl_queue_free(queue);
    kdsl_device_free(device);
}

kdsl_launch *bench_prepare(kdsl_queue *queue, kdsl_module *module, const char *kernel,
                           const kdsl_argument *arguments, size_t count) {
    kdsl_kernel *found;
    kdsl_launch *launch;
    bench_check(kdsl_module_kernel(module, kernel, &found));
    bench_check(kdsl_launch_prepare(queue, found, arguments, count, &launch));
    return launch;
}
