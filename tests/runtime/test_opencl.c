/* What is particular to OpenCL: objects that the host program made, and PoCL's barriers. */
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

/* PoCL 3.1's optimiser has every item of the group do the last line. */
TEST(barriers_in_branches_work_from_source_and_from_a_binary) {
    kdsl_variant variant = {
        .target = KDSL_TARGET_OPENCL,
        .needs = KDSL_NEEDS_BRANCHED_BARRIERS,
        .entry = "mark",
        .block_size = 64,
        .items_per_block = 64,
        .source = "__kernel void mark(__global const int *x, __global int *y, int flag, long n,\n"
                  "                   __global int *fault) {\n"
                  "    size_t l = get_local_id(0), g = get_global_id(0);\n"
                  "    if (flag > 1) { barrier(CLK_LOCAL_MEM_FENCE); if (l == 3) y[g] += 1; }\n"
                  "    if (l == 0) y[g] += 1;\n"
                  "}\n"};
    kdsl_kernel_descriptor mark = scale_kernel;
    mark.variant_count = 1;
    mark.variants = &variant;
    kdsl_module *modules[2];
    void *bytes;
    size_t size;
    assert_ok(kdsl_module_create(device, LIST(const kdsl_kernel_descriptor *, &mark), &modules[0]));
    assert_ok(kdsl_module_save(modules[0], &bytes, &size));
    assert_ok(kdsl_module_load(device, bytes, size, &modules[1]));
    kdsl_free(bytes);
    for (int round = 0; round < 2; round++) {
        kdsl_kernel *kernel;
        kdsl_buffer *y = counting(0, 128);
        assert_ok(kdsl_module_kernel(modules[round], mark.name, &kernel));
        assert_ok(kdsl_run(queue, kernel,
                           ARGUMENTS(kdsl_pass_buffer(y), kdsl_pass_buffer(y), PASS_INT(3))));
        for (int i = 0; i < 128; i++)
            assert_int_equal(int_at(y, i), i + (i % 64 == 0 || i % 64 == 3));
        kdsl_buffer_free(y), kdsl_module_free(modules[round]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_run_in_the_hosts_context_queue_and_memory),
        cmocka_unit_test(memory_objects_are_released),
        cmocka_unit_test(an_out_of_order_queue_is_refused),
        cmocka_unit_test(barriers_in_branches_work_from_source_and_from_a_binary),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
