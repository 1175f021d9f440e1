/* The peers' host on OpenCL. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

#include "peer_host.h"

enum { MOST_LISTED = 16 };

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;
static size_t global[2], local[2];

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[MOST_LISTED];
    cl_uint platform_count;
    check(clGetPlatformIDs(MOST_LISTED, platforms, &platform_count));
    for (cl_uint p = 0; p < platform_count && p < MOST_LISTED; p++) {
        cl_device_id device;
        char name[256];
        if (!clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 1, &device, NULL) &&
            !clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) &&
            strstr(name, wanted))
            return device;
    }
    bench_fail("no OpenCL device is called %s", wanted);
}

static void prepare(Job *job) {
    cl_device_id device = find_device(job->device);
    cl_device_type type;
    check(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &job->source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, type & CL_DEVICE_TYPE_CPU ? "-w -DON_CPU" : "-w",
                         NULL, NULL));
    kernel = clCreateKernel(program, "peer", NULL);
    bool is_in_place = job->is_once && (type & CL_DEVICE_TYPE_CPU);
    cl_mem_flags flags = is_in_place ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    for (unsigned k = 0; k < job->array_count; k++) {
        buffer = clCreateBuffer(context, flags, job->arrays[k].size, job->arrays[k].data, NULL);
        check(clSetKernelArg(kernel, k, sizeof(cl_mem), &buffer));
    }
    for (unsigned k = 0; k < job->count_count; k++)
        check(clSetKernelArg(kernel, job->array_count + k, sizeof(int), &job->counts[k]));
    global[0] = job->grid[0] * job->block, global[1] = job->grid[1];
    local[0] = job->block, local[1] = 1;
}

static void launch_and_wait(void) {
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
    check(clFinish(queue));
}

static void fetch(Bytes output) {
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, output.size, output.data, 0, NULL, NULL));
}

const Driver opencl_driver = {prepare, launch_and_wait, fetch};
