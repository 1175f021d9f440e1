// An ordinary CUDA program that launches an emitted kernel itself, with no KDSL library.
#include <cstdio>
#include <cstdlib>

#include "norm2.cu"

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    std::exit(EXIT_FAILURE);
}

int main() {
    const int n = 3;
    cdouble values[n] = {{3, 4}, {5, -12}, {-8, 15}}, *z;
    check(cudaMalloc(&z, sizeof values));
    check(cudaMemcpy(z, values, sizeof values, cudaMemcpyHostToDevice));

    // The comment above each entry point in norm2.cu gives its launch rule.
    const int threads = 256, blocks = (n + threads - 1) / threads;
    kdsl_kernel_norm2<<<blocks, threads>>>(z, z, n, nullptr);
    check(cudaGetLastError());

    check(cudaMemcpy(values, z, sizeof values, cudaMemcpyDeviceToHost));
    check(cudaFree(z));
    std::printf("%g %g %g\n", values[0].re, values[1].re, values[2].re);
}
