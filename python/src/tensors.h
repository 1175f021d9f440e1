/* DLPack's tensors. Distributions' headers may end at 0.6, so what came later is declared here. */
#ifndef KDSL_PYTHON_TENSORS_H
#define KDSL_PYTHON_TENSORS_H

#include "extension.h"

#include <dlpack/dlpack.h>

enum { TENSOR_VERSION = 1, TENSOR_IS_READ_ONLY = 1 << 0, TENSOR_IS_COPIED = 1 << 1 };

/* DLManagedTensorVersioned. Of another major version, only the deleter may be used. */
typedef struct Tensor {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct Tensor *self); /* may be null */
    uint64_t flags;
    DLTensor data;
} Tensor;

/* DLPackExchangeAPI. Its functions give 0, or set an exception. */
typedef struct Exchange {
    uint32_t major, minor;
    const struct Exchange *older;
    void *allocate;
    int (*export)(void *object, Tensor **tensor);
    void *import, *view;
    int (*current_stream)(DLDeviceType type, int32_t index, void **stream);
} Exchange;

/* KDSL_STRUCT for a type that KDSL lacks. */
kdsl_kind tensor_kind(const DLTensor *tensor);

static inline void *tensor_start(const DLTensor *tensor) {
    return (void *)((uintptr_t)tensor->data + tensor->byte_offset);
}

static inline bool tensor_is_writable(const Tensor *tensor) {
    return !(tensor->flags & (TENSOR_IS_READ_ONLY | TENSOR_IS_COPIED));
}

/* `unit` is what a stride of one element is. Null strides are row-major. */
bool is_row_major(uint32_t rank, const int64_t *shape, const int64_t *strides, int64_t unit);

#endif
