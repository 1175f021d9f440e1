/* A kernel on a device: whether a variant fits there, and where its machine code comes from. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cache.h"
#include "objects.h"

/* ---- Limits ---- */

static uint64_t parameter_size(const kdsl_kernel_descriptor *kernel) {
    uint64_t size = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const kdsl_parameter *parameter = &kernel->parameters[i];
        bool by_value = parameter->role == KDSL_BY_VALUE;
        size += -size & ((by_value ? parameter->type->alignment : sizeof(void *)) - 1);
        size += by_value ? parameter->type->size : sizeof(void *);
    }
    return size + (-size & 7) + 8 * (kernel->extent_count + UINT64_C(2));
}

bool suits_device(const kdsl_variant *variant, const Hardware *device) {
    return variant->target == device->info.target &&
           !((variant->needs & KDSL_NEEDS_NO_DOUBLES) && device->info.has_doubles) &&
           !(variant->needs & (device->is_serial ? KDSL_NEEDS_BARRIERS : KDSL_NEEDS_SERIAL));
}

kdsl_status variant_fits(const Hardware *device, const kdsl_kernel_descriptor *kernel,
                         const kdsl_variant *variant) {
    const kdsl_device_info *info = &device->info;
    const struct {
        uint32_t need, line;
        bool is_met;
        const char *name, *remark;
    } features[] = {
        {KDSL_NEEDS_DOUBLES, kernel->first_double_line, info->has_doubles, "double precision",
         "; soft doubles stand in unless fp64 is set to native or the kernel prints a double"},
        {KDSL_NEEDS_WIDE_ATOMICS, kernel->line, info->has_wide_atomics, "64-bit atomics", ""},
        {KDSL_NEEDS_EXACT_FLOATS, kernel->line, info->has_exact_floats, "exact float arithmetic",
         "; reproducible results rest on subnormals and correctly rounded / and sqrt"},
    };
    for (size_t i = 0; i < LENGTH(features); i++)
        if ((variant->needs & features[i].need) && !features[i].is_met)
            return fail(KDSL_ERROR_LIMIT,
                        "%s:%u: error: kernel '%s' needs %s, which %s (%s) lacks%s", kernel->file,
                        features[i].line, kernel->name, features[i].name, info->id, info->name,
                        features[i].remark);

    const struct {
        uint64_t needed, limit;
        const char *unit;
    } resources[] = {
        {variant->block_size, info->max_block_size, "items in a group"},
        {variant->finish_entry ? variant->finish_block_size : 0, info->max_block_size,
         "items in a group"},
        {variant->shared_size, info->shared_size, "bytes of shared memory"},
        {variant->constant_size, info->constant_size, "bytes of constant memory"},
        {variant->private_size, device->max_private_size, "bytes of local variables an item"},
        {variant->private_size * variant->block_size, device->max_stack_size,
         "bytes of local variables a group"},
        {parameter_size(kernel), device->max_parameter_size, "bytes of parameters"},
    };
    for (size_t i = 0; i < LENGTH(resources); i++)
        if (resources[i].needed > resources[i].limit)
            return fail(KDSL_ERROR_LIMIT,
                        "%s:%u: error: kernel '%s' needs %" PRIu64
                        " %s, but the limit of %s (%s) is %" PRIu64,
                        kernel->file, kernel->line, kernel->name, resources[i].needed,
                        resources[i].unit, info->id, info->name, resources[i].limit);
    return KDSL_OK;
}

/* ---- Machine code: embedded, cached, or built from source ---- */

static void unload(kdsl_device *device, Code *code) {
    ON(device, unload, code);
    code->program = code->entry = code->finish = NULL;
}

static kdsl_status load(kdsl_device *device, const kdsl_variant *variant, const void *image,
                        size_t size, Code *code) {
    kdsl_status status = ON(device, load, variant, image, size, code);
    if (status) unload(device, code);
    return status;
}

/* The key holds the emitted source, so it changes with any import, option or version of KDSL that
 * could change the code. */
static kdsl_status cache_key(kdsl_device *device, const kdsl_variant *variant, Digest *key) {
    TRY(ON(device, identify_compiler, key));
    *key = digest_text(digest_text(*key, KDSL_VERSION), variant->source);
    return KDSL_OK;
}

static kdsl_status load_from_source(kdsl_device *device, const kdsl_variant *variant, Code *code,
                                    Bytes *image) {
    if (!image) return ON(device, build, variant, code, NULL);
    Digest key;
    TRY(cache_key(device, variant, &key));
    if (cache_load(key, image) && !load(device, variant, image->data, image->size, code))
        return KDSL_OK;
    free(image->data);
    *image = (Bytes){0};
    TRY(ON(device, build, variant, code, image));
    /* Asked again, since building may have shown the compiler to be another than was thought. */
    if (image->size && !cache_key(device, variant, &key))
        cache_store(key, image->data, image->size);
    return KDSL_OK;
}

/* Whether it fails or not, the caller unloads the code and frees the image. Without an image, our
 * cache is not used. */
static kdsl_status load_variant(kdsl_device *device, const kdsl_variant *variant, Code *code,
                                Bytes *image) {
    kdsl_status status = KDSL_OK;
    for (uint32_t i = 0; i < variant->binary_count; i++) {
        const kdsl_binary *binary = &variant->binaries[i];
        if (!ON(device, can_load, binary->architecture)) continue;
        if (!(status = load(device, variant, binary->bytes, binary->size, code))) return KDSL_OK;
    }
    if (variant->source) return load_from_source(device, variant, code, image);
    if (status) return status;
    return fail(KDSL_ERROR_UNAVAILABLE, "%s has neither source nor machine code for %s",
                variant->entry, device->hardware.info.name);
}

kdsl_status variant_image(kdsl_device *device, const kdsl_variant *variant, Bytes *image) {
    Code code = {0};
    kdsl_status status = load_variant(device, variant, &code, image);
    unload(device, &code);
    return status;
}

static void destroy_code(kdsl_device *device, Code *code) {
    if (code) unload(device, code);
    free(code);
}

static kdsl_status create_code(kdsl_device *device, const kdsl_variant *variant,
                               _Atomic(Code *) *slot) {
    Code *code = malloc(sizeof *code);
    if (!code) return out_of_memory();
    *code = (Code){.lock = PTHREAD_MUTEX_INITIALIZER};
    Bytes image = {0};
    kdsl_status status =
        load_variant(device, variant, code, device->hardware.caches_code ? NULL : &image);
    free(image.data);
    if (status)
        destroy_code(device, code);
    else
        *slot = code;
    return status;
}

kdsl_status kernel_code(kdsl_kernel *kernel, const kdsl_variant *variant, Code **code) {
    _Atomic(Code *) *slot = &kernel->code[variant - kernel->descriptor->variants];
    kdsl_status status = KDSL_OK;
    if (!*slot) {
        pthread_mutex_lock(&kernel->build_lock);
        if (!*slot) status = create_code(kernel->device, variant, slot);
        pthread_mutex_unlock(&kernel->build_lock);
    }
    *code = *slot;
    return status;
}

/* ---- Kernels ---- */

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
            destroy_code(first->device, first->code[i]);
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
