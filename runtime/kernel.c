/* Kernels: a descriptor on a device, with the code of the variants that have been needed. */
#include <stdlib.h>

#include "objects.h"

kdsl_status kernel_code(kdsl_kernel *kernel, const kdsl_variant *variant, Code **code) {
    _Atomic(Code *) *slot = &kernel->code[variant - kernel->descriptor->variants];
    kdsl_status status = KDSL_OK;
    if (!*slot) {
        pthread_mutex_lock(&kernel->build_lock);
        if (!*slot && !(status = code_acquire(kernel->device, variant, code))) *slot = *code;
        pthread_mutex_unlock(&kernel->build_lock);
    }
    *code = *slot;
    return status;
}

kdsl_kernel *kernel_create(kdsl_device *device, kdsl_module *module,
                           const kdsl_kernel_descriptor *descriptor, kdsl_kernel *next) {
    kdsl_kernel *kernel =
        calloc(1, sizeof *kernel + descriptor->variant_count * sizeof kernel->code[0]);
    if (kernel)
        *kernel = (kdsl_kernel){next, descriptor, device, module, PTHREAD_MUTEX_INITIALIZER};
    return kernel;
}

void kernels_destroy(kdsl_kernel *first) {
    for (kdsl_kernel *next; first; first = next) {
        next = first->next;
        for (uint32_t i = 0; i < first->descriptor->variant_count; i++)
            code_release(first->device, first->code[i]);
        kernels_destroy(first->twin);
        free(first);
    }
}

/* A kernel of the device's own lives as long as the queue that it runs on. */
void kernel_retain(kdsl_kernel *kernel) {
    if (kernel->module) (void)RETAIN(kernel->module);
}

void kernel_release(kdsl_kernel *kernel) {
    kdsl_module_free(kernel->module);
}

const kdsl_kernel_descriptor *kdsl_kernel_describe(const kdsl_kernel *kernel) {
    return kernel ? kernel->descriptor : NULL;
}

static kdsl_kernel *find_kernel(kdsl_kernel *kernel, const kdsl_kernel_descriptor *descriptor) {
    while (kernel && kernel->descriptor != descriptor) kernel = kernel->next;
    return kernel;
}

kdsl_status kdsl_device_kernel(kdsl_device *device, const kdsl_kernel_descriptor *descriptor,
                               kdsl_kernel **kernel) {
    CLEAR_RESULT(kernel);
    REQUIRE(device);
    REQUIRE(descriptor);
    _Atomic(kdsl_kernel *) *bucket =
        &device->static_kernels[(uintptr_t)descriptor % LENGTH(device->static_kernels)];
    if ((*kernel = find_kernel(*bucket, descriptor))) return KDSL_OK;

    pthread_mutex_lock(&device->lock);
    *kernel = find_kernel(*bucket, descriptor);
    if (!*kernel && (*kernel = kernel_create(device, NULL, descriptor, *bucket))) *bucket = *kernel;
    pthread_mutex_unlock(&device->lock);
    return *kernel ? KDSL_OK : out_of_memory();
}
