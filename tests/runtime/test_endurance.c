/* Memory stays flat over many compilations and launches. Usage: test_endurance CYCLES LAUNCHES */
#include <malloc.h>
#include <stdlib.h>

#include "kernels.h"
#include "support.h"

static long cycles, launches;

static long heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* The smallest leak, one block a step, is 32 bytes a step. */
static void assert_flat(void step(long), long steps) {
    for (long i = 0; i < steps / 5; i++) step(i);
    assert_ok(kdsl_queue_wait(queue));
    long before = heap_in_use();
    for (long i = 0; i < steps; i++) step(i);
    assert_ok(kdsl_queue_wait(queue));
    long growth = heap_in_use() - before;
    if (growth >= 16 * steps) fail_msg("%ld steps took %ld more bytes", steps, growth);
}

static kdsl_buffer *x, *sum;
static kdsl_launch *prepared;

static void compile_run_and_free(long step) {
    kdsl_module *module;
    kdsl_kernel *kernel;
    assert_ok(kdsl_module_compile(
        device, "kernel get(const int x[n], int y[1]) { y[0] = x[x[1]]; }", NULL, &module));
    assert_ok(kdsl_module_kernel(module, "get", &kernel));
    assert_ok(kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(sum))));
    kdsl_module_free(module);
    if (step % 3 == 0) assert_int_equal(int_at(sum, 0), 3);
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

TEST(memory_stays_flat) {
    kdsl_kernel *kernel;
    x = counting(1, 3), sum = counting(0, 1);
    assert_flat(compile_run_and_free, cycles);
    assert_ok(kdsl_device_kernel(device, &total_kernel, &kernel));
    assert_ok(kdsl_launch_prepare(
        queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(sum)), &prepared));
    assert_flat(launch, launches);
    kdsl_launch_free(prepared), kdsl_buffer_free(x), kdsl_buffer_free(sum);
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    cycles = strtol(arguments[1], NULL, 10);
    launches = strtol(arguments[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_stays_flat),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
