/* A stand-in for cuFFT's dense complex transforms, on top of the stand-in driver. */
#include <complex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "cuda_shim.h"
#include "cufft_api.h"

#define DECLARE(result, name, ...) __attribute__((visibility("default"))) result name(__VA_ARGS__);
CUFFT_FUNCTIONS(DECLARE)

enum { SUCCESS = 0, EXEC_FAILED = 6 };

typedef struct {
    atomic_bool in_use;
    int rank;
    long long lengths[3], count;
    cufftType type;
    CUstream stream;
} Plan;

static Plan plans[256];

cufftResult cufftCreate(cufftHandle *handle) {
    for (*handle = 0; *handle < (int)(sizeof plans / sizeof *plans); ++*handle)
        if (!atomic_exchange(&plans[*handle].in_use, true)) return SUCCESS;
    return KDSL_CUFFT_ALLOC_FAILED;
}

// NOLINTBEGIN(readability-non-const-parameter)
cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *lengths,
                                long long *in_shape, long long in_stride, long long in_distance,
                                long long *out_shape, long long out_stride, long long out_distance,
                                cufftType type, long long batch, size_t *work_size) {
    (void)in_stride, (void)in_distance, (void)out_stride, (void)out_distance;
    if (in_shape || out_shape || rank < 1 || rank > 3) return KDSL_CUFFT_INVALID_SIZE;
    Plan *plan = &plans[handle];
    plan->rank = rank, plan->type = type, plan->count = batch;
    for (int axis = 0; axis < rank; axis++) plan->count *= plan->lengths[axis] = lengths[axis];
    *work_size = 0;
    return SUCCESS;
}
// NOLINTEND(readability-non-const-parameter)

cufftResult cufftSetStream(cufftHandle handle, CUstream stream) {
    plans[handle].stream = stream;
    return SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
    plans[handle].in_use = false;
    return SUCCESS;
}

/* Splits off the least prime factor. `roots` holds the n-th roots of unity, `step` apart. */
static void transform(double complex *to, const double complex *from, long long n, long long stride,
                      const double complex *roots, long long step) {
    if (n == 1) {
        *to = *from;
        return;
    }
    long long factor = 2;
    while (n % factor) factor++;
    long long rest = n / factor;
    double complex *parts = malloc(n * sizeof *parts);
    for (long long p = 0; p < factor; p++)
        transform(parts + p * rest, from + p * stride, rest, stride * factor, roots, step * factor);
    for (long long k = 0; k < n; k++) {
        long double complex sum = 0; /* of as many terms as a prime is large */
        for (long long p = 0; p < factor; p++)
            sum += roots[p * k % n * step] * parts[p * rest + k % rest];
        to[k] = (double complex)sum;
    }
    free(parts);
}

static void transform_axis(double complex *data, long long count, long long n, long long stride,
                           int sign) {
    double complex *roots = malloc(2 * n * sizeof *roots), *line = roots + n;
    for (long long k = 0; k < n; k++) roots[k] = cexp(sign * 2 * M_PI * I * (double)k / (double)n);
    for (long long i = 0; i < count / n; i++) {
        double complex *first = data + i / stride * n * stride + i % stride;
        transform(line, first, n, stride, roots, 1);
        for (long long k = 0; k < n; k++) first[k * stride] = line[k];
    }
    free(roots);
}

static cufftResult execute(const Plan *plan, cufftType type, void *from, void *to, int sign) {
    bool is_double = type == KDSL_CUFFT_Z2Z;
    size_t size = plan->count * (is_double ? sizeof(double complex) : sizeof(float complex));
    double complex *data = malloc(plan->count * sizeof *data);
    float complex *singles = malloc(size);
    void *host = is_double ? (void *)data : singles;
    bool failed = plan->type != type ||
                  cuMemcpyDtoHAsync_v2(host, (CUdeviceptr)from, size, plan->stream) ||
                  cuStreamSynchronize(plan->stream);
    if (!failed) {
        for (long long i = 0; !is_double && i < plan->count; i++) data[i] = singles[i];
        for (long long axis = plan->rank, stride = 1; axis--; stride *= plan->lengths[axis])
            transform_axis(data, plan->count, plan->lengths[axis], stride, sign);
        for (long long i = 0; !is_double && i < plan->count; i++)
            singles[i] = (float complex)data[i];
        failed = cuMemcpyHtoDAsync_v2((CUdeviceptr)to, host, size, plan->stream) ||
                 cuStreamSynchronize(plan->stream);
    }
    free(data), free(singles);
    return failed ? EXEC_FAILED : SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle handle, void *from, void *to, int sign) {
    return execute(&plans[handle], KDSL_CUFFT_C2C, from, to, sign);
}

cufftResult cufftExecZ2Z(cufftHandle handle, void *from, void *to, int sign) {
    return execute(&plans[handle], KDSL_CUFFT_Z2Z, from, to, sign);
}
