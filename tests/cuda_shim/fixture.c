/* The fixture and the entry point of the shim's own tests. */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

int open_context(void **state) {
    return cuInit(0) || cuDevicePrimaryCtxRetain(state, 0) || cuCtxPushCurrent_v2(*state);
}

int close_context(void **state) {
    return cuCtxPopCurrent_v2(state) || cuDevicePrimaryCtxRelease_v2(0) || shim_live(SHIM_ALL);
}

void *compile(const char *source, const char *architecture) {
    char option[64];
    snprintf(option, sizeof option, "--gpu-architecture=%s", architecture);
    nvrtcProgram program;
    OK(nvrtcCreateProgram(&program, source, "test.cu", 0, NULL, NULL));
    int failed = nvrtcCompileProgram(program, 1, (const char *[]){option});

    size_t size;
    OK(failed ? nvrtcGetProgramLogSize(program, &size) : nvrtcGetCUBINSize(program, &size));
    bool is_ptx = size == 0;
    if (is_ptx) OK(nvrtcGetPTXSize(program, &size));
    char *bytes = malloc(size);
    OK((failed ? nvrtcGetProgramLog : is_ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(program, bytes));
    OK(nvrtcDestroyProgram(&program));
    if (!failed) return bytes;
    print_message("%s", bytes);
    free(bytes);
    return NULL;
}

int main(void) {
    return test_driver() || test_kernels();
}
