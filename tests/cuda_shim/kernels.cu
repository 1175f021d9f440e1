// The kernels of the shim's own tests. Each fills one int a thread.

extern "C" __global__ void __launch_bounds__(64) reverse(int *out, char wait) {
    __shared__ int tile[64];
    tile[threadIdx.x] = blockIdx.x * 64 + threadIdx.x;
    if (wait) __syncthreads();
    out[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(64) scan(int *out, char) {
    int sum = threadIdx.x, lane = threadIdx.x % 32;
    for (int step = 1; step < 32; step *= 2) {
        int below = __shfl_up_sync(~0U, sum, step);
        if (lane >= step) sum += below;
    }
    double last = __shfl_sync(~0U, (double)sum, 31);
    out[blockIdx.x * 64 + threadIdx.x] = __shfl_xor_sync(~0U, sum, 1) + 10000 * (int)last;
}

extern "C" __global__ void __launch_bounds__(64) fuse(int *out, char one) {
    float x = one + 0x1p-12f, y = abs(one) + 0x1p-12f, square = one + 0x1p-11f;
    out[0] = (int)((x * x - square) * 0x1p24f);
    out[1] = (int)((__fmul_rn(y, y) - square) * 0x1p24f);
}

// The errors of two seeds, in thousandths of what is allowed.
extern "C" __global__ void __launch_bounds__(64) seeds(int *out, char) {
    float x = 1.8f + threadIdx.x / 500.0f, inverse, flushed;
    double root;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(root) : "d"((double)x));
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(flushed) : "f"(1e-39f));
    double error =
        blockIdx.x ? (root * sqrt((double)x) - 1) / 1.0221e-6 : ((double)inverse * x - 1) * 0x1p23;
    bool in_form = flushed == 0 && __double2loint(root) == 0;
    out[blockIdx.x * 64 + threadIdx.x] = in_form ? (int)(1000 * error) : 9999;
}

extern "C" __global__ void __launch_bounds__(64) misbehave(int *out, char how) {
    int t = threadIdx.x, few[3] = {t, t, t};
    if (how == 0 && t < 63) __syncthreads();
    if (how == 1 && t < 5) __syncthreads();
    if (how == 1 && t >= 5) __syncthreads();
    if (how == 2 && t == 3) __syncthreads();
    if (how == 2 && t != 3) out[t] = __shfl_sync(~0U, t, 0);
    if (how == 3) out[t] = 0x7FFFFFF0 + t;
    if (how == 4) out[t] = few[t % 4];
    if (how == 5) out[t] = ((int2 *)(out + 1))->y;
    if (how == 6) out[t + 65] = 0;
}
