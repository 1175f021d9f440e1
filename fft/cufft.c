/* Transforms on CUDA, by cuFFT, which works in whatever context is current. */
#include <stdlib.h>

#include "cufft_api.h"
#include "engine.h"

#define DRIVER_FUNCTIONS(X)                     \
    X(CUresult, cuDriverGetVersion, int *)      \
    X(CUresult, cuCtxPushCurrent_v2, CUcontext) \
    X(CUresult, cuCtxPopCurrent_v2, CUcontext *)

static struct { DRIVER_FUNCTIONS(SYMBOL_POINTER) } cuda;

static struct { CUFFT_FUNCTIONS(SYMBOL_POINTER) } cufft;

typedef struct {
    CUcontext context;
    cufftHandle handle;
    bool has_handle, is_double;
    int direction;
} Plan;

static kdsl_status open_libraries(void) {
    static Library driver = {DRIVER_FUNCTIONS(SYMBOL_NAME), &cuda,
                             "NVIDIA's driver is not installed"};
    static Library library = {
        CUFFT_FUNCTIONS(SYMBOL_NAME), &cufft,
        "cuFFT is not installed: install the CUDA toolkit, or the PyPI package "
        "nvidia-cufft with its lib folder in LD_LIBRARY_PATH"};
    TRY(library_open(&driver, (const char *const[]){"libcuda.so.1", NULL}));
    /* cuFFT 12 comes with CUDA 13, and does not start on an older driver. */
    int version = 0;
    cuda.cuDriverGetVersion(&version);
    const char *const names[] = {"libcufft.so.12", "libcufft.so.11", "libcufft.so",
                                 "/usr/local/cuda/lib64/libcufft.so", NULL};
    return library_open(&library, version < 13000 ? names + 1 : names);
}

static kdsl_status check(const char *call, cufftResult result) {
    if (result == KDSL_CUFFT_ALLOC_FAILED)
        return fail(KDSL_ERROR_MEMORY, "not enough device memory for the transform: %s failed",
                    call);
    if (result == KDSL_CUFFT_INVALID_SIZE || result == KDSL_CUFFT_NOT_SUPPORTED)
        return fail(KDSL_ERROR_LIMIT, "cuFFT cannot transform an array of this size");
    return result ? fail(KDSL_ERROR_SYSTEM, "%s failed with error %d", call, result) : KDSL_OK;
}

#define CALL(name, ...) check(#name, cufft.name(__VA_ARGS__))

static kdsl_status enter(const Plan *plan) {
    CUresult result = cuda.cuCtxPushCurrent_v2(plan->context);
    return result ? fail(KDSL_ERROR_SYSTEM, "cuCtxPushCurrent_v2 failed with error %d", result)
                  : KDSL_OK;
}

static kdsl_status leave(kdsl_status status) {
    cuda.cuCtxPopCurrent_v2(&(CUcontext){0});
    return status;
}

static kdsl_status make_plan(Plan *plan, CUstream stream, const Transform *transform) {
    long long lengths[MAX_FFT_RANK];
    for (uint32_t axis = 0; axis < transform->rank; axis++)
        lengths[axis] = transform->lengths[axis];
    TRY(CALL(cufftCreate, &plan->handle));
    plan->has_handle = true;
    TRY(CALL(cufftMakePlanMany64, plan->handle, (int)transform->rank, lengths, NULL, 1, 0, NULL, 1,
             0, plan->is_double ? KDSL_CUFFT_Z2Z : KDSL_CUFFT_C2C, transform->batch, &(size_t){0}));
    return CALL(cufftSetStream, plan->handle, stream);
}

static kdsl_status create(kdsl_queue *queue, const Transform *transform, void **result) {
    TRY(open_libraries());
    Plan *plan = *result = malloc(sizeof *plan);
    if (!plan) return out_of_memory();
    *plan = (Plan){.context = kdsl_device_native(kdsl_queue_device(queue)),
                   .is_double = transform->is_double,
                   .direction = transform->is_inverse ? KDSL_CUFFT_INVERSE : KDSL_CUFFT_FORWARD};
    TRY(enter(plan));
    return leave(make_plan(plan, kdsl_queue_native(queue), transform));
}

static kdsl_status run(void *handle, void *to, void *from) {
    const Plan *plan = handle;
    size_t alignment = plan->is_double ? 2 * sizeof(double) : 2 * sizeof(float);
    if (((uintptr_t)to | (uintptr_t)from) % alignment)
        return fail(KDSL_ERROR_ARGUMENT, "cuFFT needs arrays that start on a multiple of %zu bytes",
                    alignment);
    TRY(enter(plan));
    return leave(plan->is_double ? CALL(cufftExecZ2Z, plan->handle, from, to, plan->direction)
                                 : CALL(cufftExecC2C, plan->handle, from, to, plan->direction));
}

static void destroy(void *handle) {
    Plan *plan = handle;
    if (plan->has_handle && !cuda.cuCtxPushCurrent_v2(plan->context)) {
        cufft.cufftDestroy(plan->handle);
        leave(KDSL_OK);
    }
    free(plan);
}

const Engine cufft_engine = {false, create, run, destroy};
