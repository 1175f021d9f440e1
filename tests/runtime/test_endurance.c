/* Memory stays flat over many compilations and launches.
 * Usage: test_endurance CYCLES REBUILDS LAUNCHES */
#include "objects.h"
#undef fail /* cmocka has its own */

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"
#include "opencl_spy.h"
#include "support.h"

enum { SOURCE_COUNT = RECENT_CODE_COUNT + 2 };

static long cycles, rebuilds, launches;
static kdsl_buffer *x, *sum;
static kdsl_launch *prepared;

static long heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* Gives the growth of the heap, after a fifth as many steps to settle in. */
static long repeat(void step(long), long steps) {
    long start = steps / 5 + SOURCE_COUNT;
    for (long i = 0; i < start; i++) step(i);
    assert_ok(kdsl_queue_wait(queue));
    long heap = heap_in_use(), references = opencl_references;
    for (long i = 0; i < steps; i++) step(start + i);
    assert_ok(kdsl_queue_wait(queue));
    assert_int_equal(opencl_references, references);
    return heap_in_use() - heap;
}

/* The smallest leak, one block a step, is 32 bytes a step. */
static void assert_flat(long growth, long steps) {
    print_message("%ld steps took %ld more bytes\n", steps, growth);
    assert_true(growth < 16 * steps);
}

static void compile_run_and_free(int number, bool waits) {
    char source[96];
    snprintf(source, sizeof source, "kernel get(const int x[n], int y[1]) { y[0] = x[x[1]] + %d; }",
             number);
    kdsl_module *module;
    kdsl_kernel *kernel;
    assert_ok(kdsl_module_compile(device, source, NULL, &module));
    assert_ok(kdsl_module_kernel(module, "get", &kernel));
    assert_ok(kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(sum))));
    kdsl_module_free(module);
    if (waits) assert_int_equal(int_at(sum, 0), 3 + number);
}

static void compile_the_same(long step) {
    compile_run_and_free(0, step % 3 == 0);
}

static void compile_the_next(long step) {
    compile_run_and_free((int)(step % SOURCE_COUNT), true);
}

TEST(one_source_is_built_once) {
    long builds = opencl_builds;
    assert_flat(repeat(compile_the_same, cycles), cycles);
    assert_true(opencl_builds - builds <= 1);
}

/* PoCL's LLVM keeps some of every build, whoever asks for it. So on OpenCL it is the exact count of
 * objects, in `repeat`, that shows a leak of ours. */
TEST(code_that_is_pushed_out_is_released) {
    long builds = opencl_builds, growth = repeat(compile_the_next, rebuilds);
    if (kdsl_device_describe(device)->target == KDSL_TARGET_CUDA)
        assert_flat(growth, rebuilds);
    else
        assert_true(opencl_builds - builds >= rebuilds);
}

static void launch(long step) {
    kdsl_kernel *kernel;
    if (step % 2) {
        assert_ok(kdsl_launch_enqueue(prepared));
    } else {
        assert_ok(kdsl_device_kernel(device, &total_kernel, &kernel));
        assert_ok(kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(sum))));
    }
    if (step % 256 == 1) assert_int_equal(int_at(sum, 0), 6);
}

TEST(launches_keep_nothing) {
    kdsl_kernel *kernel;
    assert_ok(kdsl_device_kernel(device, &total_kernel, &kernel));
    assert_ok(kdsl_launch_prepare(
        queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(sum)), &prepared));
    assert_flat(repeat(launch, launches), launches);
    kdsl_launch_free(prepared);
}

static int set_up(void **state) {
    spy_on_opencl();
    open_device(state);
    x = counting(1, 3), sum = counting(0, 1);
    return 0;
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    cycles = strtol(arguments[1], NULL, 10);
    rebuilds = strtol(arguments[2], NULL, 10);
    launches = strtol(arguments[3], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_source_is_built_once),
        cmocka_unit_test(code_that_is_pushed_out_is_released),
        cmocka_unit_test(launches_keep_nothing),
    };
    int failures = cmocka_run_group_tests(tests, set_up, NULL);
    kdsl_buffer_free(x), kdsl_buffer_free(sum), close_device(NULL);
    if (opencl_references) printf("%ld OpenCL references outlive the device\n", opencl_references);
    return failures || opencl_references;
}
