/* A saved module is refused, or else its kernels can be described, launched and saved again. */
#include <string.h>

#include "fuzz.h"
#include "idle_device.h"
#include "objects.h"

enum { SIZE_OFFSET = 16, DIGEST_OFFSET = 24, HEADER_SIZE = 40 };
enum { MAX_ARGUMENTS = 32, MAX_VALUE_SIZE = 1 << 13 }; /* that we make up */

/* Without this, hardly a change would get past the checksum. */
static void seal(uint8_t *bytes, uint64_t size) {
    Digest digest = digest_add((Digest){0}, bytes + HEADER_SIZE, size - HEADER_SIZE);
    memcpy(bytes + SIZE_OFFSET, &size, sizeof size);
    memcpy(bytes + DIGEST_OFFSET, &digest, sizeof digest);
}

/* Reads all that a host may, and expects a layout that it can rely on. */
static void inspect_type(const kdsl_type *type) {
    EXPECT(strlen(type->name) < SIZE_MAX);
    if (type->kind != KDSL_STRUCT)
        EXPECT(type->size == kdsl_number_type(type->kind)->size * type->lanes);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const kdsl_field *field = &type->fields[i];
        double size = field->type->size;
        for (uint32_t axis = 0; axis < field->rank; axis++) size *= field->shape[axis];
        EXPECT(strlen(field->name) < SIZE_MAX && field->offset + size <= type->size);
        inspect_type(field->type);
    }
}

static void launch(kdsl_queue *queue, kdsl_kernel *kernel, int64_t extent) {
    const kdsl_kernel_descriptor *descriptor = kernel->descriptor;
    kdsl_argument arguments[MAX_ARGUMENTS] = {0};
    size_t count = descriptor->parameter_count;
    for (uint32_t i = 0; i < count; i++) {
        const kdsl_parameter *parameter = &descriptor->parameters[i];
        inspect_type(parameter->type);
        if (parameter->role == KDSL_BY_VALUE && parameter->type->size > MAX_VALUE_SIZE) return;
    }
    if (count + descriptor->extent_count > MAX_ARGUMENTS) return;
    for (uint32_t i = 0; i < descriptor->extent_count; i++)
        arguments[count++] = kdsl_pass_extent(descriptor->extent_names[i], extent);
    for (uint32_t i = 0; i < descriptor->parameter_count; i++) {
        const kdsl_type *type = descriptor->parameters[i].type;
        if (descriptor->parameters[i].role != KDSL_BY_VALUE) continue;
        arguments[i] =
            kdsl_pass_value(type->kind, memset(malloc(type->size), 0, type->size), type->size);
        for (uint32_t at = 0; at < type->size; at += 4) ((uint8_t *)arguments[i].value)[at] = 2;
    }
    for (uint32_t i = 0; i < descriptor->parameter_count; i++) {
        kdsl_shape shape;
        const kdsl_parameter *parameter = &descriptor->parameters[i];
        if (parameter->role != KDSL_BY_VALUE &&
            !kdsl_kernel_shape(kernel, arguments, count, i, &shape))
            kdsl_buffer_create(kernel->device, parameter->type->kind, shape, &arguments[i].buffer);
    }
    if (!kdsl_run(queue, kernel, arguments, count)) kdsl_queue_wait(queue);
    if (!kdsl_run(queue, kernel, arguments, descriptor->parameter_count)) kdsl_queue_wait(queue);
    for (uint32_t i = 0; i < descriptor->parameter_count; i++) {
        kdsl_buffer_free(arguments[i].buffer);
        free((void *)arguments[i].value);
    }
}

static void use(kdsl_module *module) {
    kdsl_queue *queue;
    kdsl_kernel *found;
    EXPECT(!kdsl_queue_create(module->device, &queue));
    kdsl_module_kernel(module, "absent", &found);
    for (kdsl_kernel *kernel = module->kernels; kernel; kernel = kernel->next) {
        EXPECT(!kdsl_module_kernel(module, kernel->descriptor->name, &found));
        launch(queue, kernel, 4);
        launch(queue, kernel, 0);
    }
    kdsl_queue_free(queue);

    void *bytes;
    size_t size;
    kdsl_module *again;
    if (kdsl_module_save(module, &bytes, &size)) return;
    EXPECT(!kdsl_module_load(module->device, bytes, size, &again));
    kdsl_module_free(again);
    kdsl_free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = memcpy(malloc(size), data, size);
    if (size >= HEADER_SIZE) seal(bytes, size);
    kdsl_module *module;
    kdsl_status status = kdsl_module_load(idle_device(), bytes, size, &module);
    free(bytes);
    EXPECT(status == KDSL_OK || status == KDSL_ERROR_FORMAT);
    if (!status) use(module);
    kdsl_module_free(module);
    return 0;
}
