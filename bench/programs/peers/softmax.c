#include "dialect.h"

#ifdef ON_CPU

PEER(ARRAY(const float) score, ARRAY(float) chance, int n, int m) {
    EACH_ALONE (row, n) {
        float top = -INFINITY, total = 0;
#pragma omp simd reduction(max : top)
        for (int k = row * m; k < row * m + m; k++) top = score[k] > top ? score[k] : top;
#pragma omp simd reduction(+ : total)
        for (int k = row * m; k < row * m + m; k++) total += chance[k] = expf(score[k] - top);
        float scale = 1 / total;
        for (int k = row * m; k < row * m + m; k++) chance[k] *= scale;
    }
}

#else

#ifdef __CUDACC__
/* Across the four warps of a block. */
#define COMBINE(value, expression)                           \
    for (int distance = 16; distance; distance /= 2) {       \
        float other = __shfl_xor_sync(~0U, value, distance); \
        value = expression;                                  \
    }                                                        \
    __shared__ float value##s[4];                            \
    if (t % 32 == 0) value##s[t / 32] = value;               \
    __syncthreads();                                         \
    value = value##s[0];                                     \
    for (int warp = 1; warp < 4; warp++) {                   \
        float other = value##s[warp];                        \
        value = expression;                                  \
    }
#else
#define COMBINE(value, expression)                                   \
    local float value##s[128];                                       \
    for (int distance = 64; distance; distance /= 2) {               \
        if (t < 2 * distance) value##s[t] = value;                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                \
        float other = t < distance ? value##s[t + distance] : value; \
        value = expression;                                          \
    }                                                                \
    if (t == 0) value##s[0] = value;                                 \
    barrier(CLK_LOCAL_MEM_FENCE);                                    \
    value = value##s[0];
#endif

PEER(ARRAY(const float) score, ARRAY(float) chance, int n, int m) {
#ifdef __CUDACC__
    int row = blockIdx.x, t = threadIdx.x;
#else
    int row = get_group_id(0), t = get_local_id(0);
#endif
    float top = score[row * m], total = 0;
    for (int k = t; k < m; k += 128) top = fmaxf(top, score[row * m + k]);
    COMBINE(top, fmaxf(top, other))
    for (int k = t; k < m; k += 128) total += chance[row * m + k] = expf(score[row * m + k] - top);
    COMBINE(total, total + other)
    float scale = 1 / total;
    for (int k = t; k < m; k += 128) chance[row * m + k] *= scale;
}

#endif
