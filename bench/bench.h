/* What the benchmarks share: checked calls, timing, test data and the reporting of figures. */
#ifndef KDSL_BENCH_H
#define KDSL_BENCH_H

#include "kdsl.h"

#define BENCH_NO_NVCC "the peers need nvcc, from the CUDA toolkit"

/* Prints the message and exits with status 1. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails with the library's message unless the call succeeded. */
void bench_check(kdsl_status status);

/* Zeroed memory, or failure. */
void *bench_allocate(size_t count, size_t size);

/* A monotonic clock. */
double bench_seconds(void);

/* Sorts the values. */
double bench_median(double *values, size_t count);

/* The median of the device's milliseconds for what `enqueue` puts on the queue, after a warm-up. */
double bench_time(kdsl_queue *queue, void (*enqueue)(void *context), void *context);

/* The same for a prepared launch. */
double bench_time_launch(kdsl_queue *queue, kdsl_launch *launch);

/* The same for a copy of all of `from` to the start of `to`. */
double bench_time_copy(kdsl_queue *queue, kdsl_buffer *to, kdsl_buffer *from);

/* The same for work that the host does. */
double bench_time_host(void (*work)(void *context), void *context);

/* Of an array of floats or of doubles. */
double bench_get(const void *reals, bool is_double, size_t index);
void bench_set(void *reals, bool is_double, size_t index, double value);

/* The next number in [low, high) of the sequence that `*state` stands for. Any state will do. */
double bench_uniform(uint64_t *state, double low, double high);

/* Reports a figure for goals.py to judge. If it is NaN, the detail says why it was not measured. */
void bench_figure(const char *name, double value, const char *detail_format, ...)
    __attribute__((format(printf, 3, 4)));

/* The device that KDSL_DEVICE picks, with a queue. It prints the device's name. */
kdsl_queue *bench_open(void);
void bench_close(kdsl_queue *queue);

/* A launch of this kernel or instance. It must be freed before the module. */
kdsl_launch *bench_prepare(kdsl_queue *queue, kdsl_module *module, const char *kernel,
                           const kdsl_argument *arguments, size_t count);

#endif
