/* Lets each peer be written once, and built as CUDA C, as OpenCL C, and as C with OpenMP. A peer
 * has no checks, 32-bit indices, arrays that never overlap, and its platform's own functions. */
#ifndef KDSL_BENCH_DIALECT_H
#define KDSL_BENCH_DIALECT_H

// NOLINTBEGIN(bugprone-macro-parentheses)
#if defined(__CUDACC__)

#define PEER(...) extern "C" __global__ void peer(__VA_ARGS__)
#define HELPER __device__ inline
#define ARRAY(type) type *__restrict__
#define ROWS(i, count) for (int i = blockIdx.y, row_left = 1; row_left; row_left = 0)
#define COLUMNS(i, count) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x, left = i < (count); left; left = 0)
#define EACH_ITEM COLUMNS
#define EACH_ALONE COLUMNS
#define UNROLLED _Pragma("unroll")
#define ADD_ATOMICALLY(place, value) atomicAdd(&(place), value)
typedef float2 Pair;

#elif defined(__OPENCL_VERSION__)

#define PEER(...) kernel void peer(__VA_ARGS__)
#define HELPER static inline
#define ARRAY(type) global type *restrict
#define ROWS(i, count) for (int i = get_global_id(1), row_left = 1; row_left; row_left = 0)
#define COLUMNS(i, count) for (int i = get_global_id(0), left = i < (count); left; left = 0)
#define EACH_ITEM COLUMNS
#define EACH_ALONE COLUMNS
#define UNROLLED _Pragma("unroll")
#define ADD_ATOMICALLY(place, value) add_atomically((global int *)&(place), value)
#define expf exp
#define floorf floor
#define fmaxf fmax
#define logf log
#define sqrtf sqrt
typedef float2 Pair;

static inline void add_atomically(global int *place, float value) {
    for (int found = *place, seen = ~found; found != seen;)
        seen = found, found = atomic_cmpxchg(place, seen, as_int(as_float(seen) + value));
}

#else

#include <math.h>

/* glibc's vector functions, which it offers unasked only under -ffast-math. */
#pragma omp declare simd notinbranch
float expf(float) __attribute__((const));

#define ON_CPU
#define PEER(...)                                                  \
    __attribute__((visibility("default"))) void peer(__VA_ARGS__); \
    void peer(__VA_ARGS__)
#define HELPER static inline
#define ARRAY(type) type *restrict
#define ROWS(i, count) _Pragma("omp parallel for") for (int i = 0; i < (count); i++)
#define COLUMNS(i, count) _Pragma("omp simd") for (int i = 0; i < (count); i++)
#define EACH_ITEM(i, count) _Pragma("omp parallel for simd") for (int i = 0; i < (count); i++)
#define EACH_ALONE ROWS /* where a vector of items does not pay */
#define UNROLLED _Pragma("GCC unroll 9")
#define ADD_ATOMICALLY(place, value) _Pragma("omp atomic") place += value
typedef struct {
    float x, y;
} Pair;

#endif
// NOLINTEND(bugprone-macro-parentheses)

HELPER Pair add_product(Pair sum, Pair a, Pair b) {
    sum.x = sum.x + a.x * b.x - a.y * b.y;
    sum.y = sum.y + a.x * b.y + a.y * b.x;
    return sum;
}

#endif
