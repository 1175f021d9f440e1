/* For peers that call NVIDIA's libraries themselves. Each macro takes a row of a list of functions,
 * such as CUDA_FUNCTIONS. */
#ifndef KDSL_BENCH_BARE_CUDA_H
#define KDSL_BENCH_BARE_CUDA_H

#include <dlfcn.h>
#include <string.h>

/* Declares a member of a struct that is called `cuda`. */
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define POINTER(result, name, ...) result (*name)(__VA_ARGS__);

/* Fills it in from the handle `library`. */
#define FIND(result, name, ...) \
    memcpy(&cuda.name, &(void *){dlsym(library, #name)}, sizeof(void *));

#endif
