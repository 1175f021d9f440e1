/* The peers' host on CUDA. */
#include <string.h>

#include "bare_cuda.h"
#include "cuda_api.h"
#include "peer_host.h"

static struct {
    CUDA_FUNCTIONS(POINTER)
    NVRTC_FUNCTIONS(POINTER)
} cuda;

static const Job *job;
static CUfunction function;
static CUdeviceptr buffers[MOST_ARRAYS];
static void *arguments[2 * MOST_ARRAYS];

static void open_libraries(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) bench_fail("%s", dlerror());
    CUDA_FUNCTIONS(FIND)
    library = dlopen("libnvrtc.so.13", RTLD_NOW);
    if (!library && !(library = dlopen("libnvrtc.so.12", RTLD_NOW))) bench_fail("%s", dlerror());
    NVRTC_FUNCTIONS(FIND)
}

static void build(CUdevice device) {
    int major, minor;
    check(cuda.cuDeviceGetAttribute(&major, KDSL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                    device));
    check(cuda.cuDeviceGetAttribute(&minor, KDSL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                    device));
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    nvrtcProgram program;
    size_t size;
    check(cuda.nvrtcCreateProgram(&program, job->source, "peer.cu", 0, NULL, NULL));
    check(cuda.nvrtcCompileProgram(program, 1, (const char *[]){architecture}));
    check(cuda.nvrtcGetCUBINSize(program, &size));
    static char *code;
    check(cuda.nvrtcGetCUBIN(program, code = bench_allocate(size, 1)));
    CUmodule module;
    check(cuda.cuModuleLoadData(&module, code));
    check(cuda.cuModuleGetFunction(&function, module, "peer"));
}

static void prepare(Job *given) {
    job = given;
    open_libraries();
    CUdevice device;
    CUcontext context;
    check(cuda.cuInit(0));
    check(cuda.cuDeviceGet(&device, job->device[0] - '0'));
    check(cuda.cuDevicePrimaryCtxRetain(&context, device));
    check(cuda.cuCtxPushCurrent_v2(context));
    build(device);
    for (unsigned k = 0; k < job->array_count; k++) {
        check(cuda.cuMemAlloc_v2(arguments[k] = &buffers[k], job->arrays[k].size));
        check(
            cuda.cuMemcpyHtoDAsync_v2(buffers[k], job->arrays[k].data, job->arrays[k].size, NULL));
    }
    for (unsigned k = 0; k < job->count_count; k++)
        arguments[job->array_count + k] = &given->counts[k];
}

static void launch_and_wait(void) {
    check(cuda.cuLaunchKernel(function, (unsigned)job->grid[0], (unsigned)job->grid[1], 1,
                              (unsigned)job->block, 1, 1, 0, NULL, arguments, NULL));
    check(cuda.cuStreamSynchronize(NULL));
}

static void fetch(Bytes output) {
    check(cuda.cuMemcpyDtoHAsync_v2(output.data, buffers[job->array_count - 1], output.size, NULL));
    check(cuda.cuStreamSynchronize(NULL));
}

const Driver cuda_driver = {prepare, launch_and_wait, fetch};
