/* What is particular to OpenCL: objects that the host program made. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "kernels.h"
#include "support.h"

static cl_device_id device_id(void) {
    cl_device_id id;
    assert_int_equal(
        clGetCommandQueueInfo(kdsl_queue_native(queue), CL_QUEUE_DEVICE, sizeof id, &id, NULL), 0);
    return id;
}

static cl_uint references_to(cl_mem memory) {
    cl_uint count;
    assert_int_equal(clGetMemObjectInfo(memory, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL),
                     0);
    return count;
}

TEST(kernels_run_in_the_hosts_context_queue_and_memory) {
    cl_device_id id = device_id();
    int numbers[] = {1, 2, 3};
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue native = clCreateCommandQueue(context, id, 0, NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                   sizeof numbers, numbers, NULL);

    kdsl_device *guest;
    kdsl_queue *guest_queue;
    kdsl_buffer *x;
    kdsl_kernel *kernel;
    assert_refused(kdsl_queue_adopt(device, native, &guest_queue), ARGUMENT, "another context");
    assert_refused(kdsl_buffer_adopt(device, memory, KDSL_INT, KDSL_SHAPE(3), &x), ARGUMENT,
                   "another context");
    assert_ok(kdsl_device_adopt_opencl(context, id, &guest));
    assert_ptr_equal(kdsl_device_native(guest), context);
    assert_ok(kdsl_queue_adopt(guest, native, &guest_queue));
    assert_ok(kdsl_buffer_adopt(guest, memory, KDSL_INT, KDSL_SHAPE(3), &x));
    assert_ok(kdsl_device_kernel(guest, &scale_kernel, &kernel));
    assert_ok(kdsl_run(guest_queue, kernel,
                       ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(x), PASS_INT(5))));
    kdsl_device_free(guest), kdsl_queue_free(guest_queue), kdsl_buffer_free(x);

    assert_int_equal(
        clEnqueueReadBuffer(native, memory, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL), 0);
    assert_memory_equal(numbers, ((int[]){5, 10, 15}), sizeof numbers);
    clReleaseMemObject(memory), clReleaseCommandQueue(native), clReleaseContext(context);
}

/* LeakSanitizer has to be told to ignore PoCL, and then misses these. */
TEST(memory_objects_are_released) {
    kdsl_buffer *whole, *views[2], *adopted;
    kdsl_launch *launch;
    kdsl_kernel *kernel;
    assert_ok(kdsl_buffer_create(device, KDSL_INT, KDSL_SHAPE(2048), &whole));
    cl_mem memory = kdsl_buffer_native(whole);
    clRetainMemObject(memory);
    for (int i = 0; i < 2; i++)
        assert_ok(kdsl_buffer_view(whole, 4096 * i, KDSL_INT, KDSL_SHAPE(1024), &views[i]));
    assert_ok(kdsl_buffer_adopt(device, memory, KDSL_INT, KDSL_SHAPE(1024), &adopted));
    assert_ok(kdsl_device_kernel(device, &scale_kernel, &kernel));
    assert_ok(kdsl_launch_prepare(
        queue, kernel,
        ARGUMENTS(kdsl_pass_buffer(adopted), kdsl_pass_buffer(views[1]), PASS_INT(5)), &launch));
    kdsl_buffer_free(whole), kdsl_buffer_free(views[0]), kdsl_buffer_free(views[1]),
        kdsl_buffer_free(adopted);
    assert_true(references_to(memory) > 1);
    kdsl_launch_free(launch);
    assert_int_equal(references_to(memory), 1);
    clReleaseMemObject(memory);
}

TEST(an_out_of_order_queue_is_refused) {
    if (!is_on("pocl")) skip();
    cl_command_queue native = clCreateCommandQueue(kdsl_device_native(device), device_id(),
                                                   CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    kdsl_queue *adopted;
    assert_refused(kdsl_queue_adopt(device, native, &adopted), ARGUMENT, "out of order");
    clReleaseCommandQueue(native);
}

static kdsl_status adopt_new(cl_mem_flags flags, kdsl_buffer **buffer) {
    int numbers[] = {1, 2, 3};
    cl_mem memory = clCreateBuffer(kdsl_device_native(device), flags | CL_MEM_COPY_HOST_PTR,
                                   sizeof numbers, numbers, NULL);
    kdsl_status status = kdsl_buffer_adopt(device, memory, KDSL_INT, KDSL_SHAPE(3), buffer);
    clReleaseMemObject(memory);
    return status;
}

TEST(the_flags_of_memory_objects_are_kept_to) {
    kdsl_buffer *x, *view, *y = counting(0, 3);
    kdsl_kernel *kernel;
    assert_refused(adopt_new(CL_MEM_WRITE_ONLY, &x), ARGUMENT, "kernels may read");
    assert_ok(adopt_new(CL_MEM_READ_ONLY, &x));
    assert_ok(kdsl_buffer_view(x, 0, KDSL_INT, KDSL_SHAPE(2), &view));
    assert_true(kdsl_buffer_describe(view)->is_read_only);
    assert_ok(kdsl_device_kernel(device, &scale_kernel, &kernel));
    assert_refused(
        kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(y), kdsl_pass_buffer(x), PASS_INT(5))),
        ARGUMENT, "read-only");
    assert_ok(
        kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(y), PASS_INT(5))));
    assert_int_equal(int_at(y, 2), 15);
    kdsl_buffer_free(x), kdsl_buffer_free(view), kdsl_buffer_free(y);
}

TEST(launches_that_take_turns_keep_their_own_arguments) {
    kdsl_buffer *x = counting(1, 1);
    kdsl_kernel *kernel;
    kdsl_launch *launches[2];
    assert_ok(kdsl_device_kernel(device, &scale_kernel, &kernel));
    for (int i = 0; i < 2; i++)
        assert_ok(kdsl_launch_prepare(
            queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(x), PASS_INT(2 + i)),
            &launches[i]));
    for (int i = 0; i < 4; i++) assert_ok(kdsl_launch_enqueue(launches[i / 2]));
    assert_ok(
        kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(x), PASS_INT(5))));
    assert_ok(kdsl_launch_enqueue(launches[1]));
    assert_int_equal(int_at(x, 0), 2 * 2 * 3 * 3 * 5 * 3);
    kdsl_launch_free(launches[0]), kdsl_launch_free(launches[1]), kdsl_buffer_free(x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_run_in_the_hosts_context_queue_and_memory),
        cmocka_unit_test(memory_objects_are_released),
        cmocka_unit_test(an_out_of_order_queue_is_refused),
        cmocka_unit_test(the_flags_of_memory_objects_are_kept_to),
        cmocka_unit_test(launches_that_take_turns_keep_their_own_arguments),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
