/* Finds OpenCL devices and ranks them. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cache.h"
#include "opencl_api.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 64, MAX_PRIVATE_SIZE = 512 << 10 };

/* Rusticl silently ends long loops on a CPU, Clover lacks much of OpenCL 1.2, and Oclgrind is a
 * simulator. */
enum { DISCRETE_GPU, OTHER_GPU, CPU, WITHOUT_DOUBLES, LAST_RESORT };
static const char *const last_resorts[] = {"rusticl", "Clover", "Oclgrind"};

OpenCL opencl;

#define OPENCL_NAME(name) #name "\0"
static Library library = {
    .symbols = OPENCL_FUNCTIONS(OPENCL_NAME),
    .table = &opencl,
    .missing = "OpenCL is not installed: to run on the CPU, install the package pocl-opencl-icd"};

static kdsl_status open_loader(void) {
    return library_open(&library, (const char *const[]){"libOpenCL.so.1", NULL});
}

/* ---- Signals ---- */

void signals_save(Signals *signals) {
    for (int number = 1; number < (int)LENGTH(signals->actions); number++)
        sigaction(number, NULL, &signals->actions[number]);
}

/* Another thread of the host may have set a handler meanwhile, and that one has to stay. */
static bool is_drivers_handler(const struct sigaction *action) {
    void *address;
    memcpy(&address, &action->sa_handler, sizeof address);
    Dl_info owner;
    return dladdr(address, &owner) &&
           (strstr(owner.dli_fname, "libpocl") || strstr(owner.dli_fname, "libLLVM"));
}

void signals_reclaim(const Signals *signals) {
    for (int number = 1; number < (int)LENGTH(signals->actions); number++) {
        const struct sigaction *before = &signals->actions[number];
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != before->sa_handler &&
            is_drivers_handler(&now))
            sigaction(number, before, NULL);
    }
}

/* ---- One device ---- */

/* A property that a device lacks reads as zero. */
static uint64_t number_of(cl_device_id id, cl_device_info property) {
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {.wide = 0};
    size_t size = 0;
    opencl.clGetDeviceInfo(id, property, sizeof value, &value, &size);
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

typedef struct {
    char text[8192];
} Property;

static Property text_of(cl_device_id id, cl_device_info property) {
    Property value = {""};
    opencl.clGetDeviceInfo(id, property, sizeof value.text - 1, value.text, NULL);
    return value;
}

static Property platform_text(cl_platform_id platform, cl_platform_info property) {
    Property value = {""};
    opencl.clGetPlatformInfo(platform, property, sizeof value.text - 1, value.text, NULL);
    return value;
}

static int tier_of(const Hardware *device) {
    for (size_t i = 0; i < LENGTH(last_resorts); i++)
        if (strstr(device->info.driver, last_resorts[i])) return LAST_RESORT;
    if (!device->info.has_doubles) return WITHOUT_DOUBLES;
    if (device->info.is_cpu) return CPU;
    return number_of(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? OTHER_GPU : DISCRETE_GPU;
}

/* PoCL keeps the private arrays of a whole block on the stack of one thread. */
static uint64_t pocl_stack_size(void) {
    pthread_attr_t defaults;
    size_t size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &size);
    pthread_attr_destroy(&defaults);
    return size / 4 * 3;
}

static kdsl_status describe(Hardware *device) {
    cl_device_id id = device->id;
    cl_platform_id platform;
    TRY(CALL(clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    const uint64_t exact = CL_FP_DENORM | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    kdsl_device_info *info = &device->info;
    *info = (kdsl_device_info){
        .id = "opencl",
        .target = KDSL_TARGET_OPENCL,
        .is_cpu = (number_of(id, CL_DEVICE_TYPE) & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU,
        .has_doubles = strstr(text_of(id, CL_DEVICE_EXTENSIONS).text, "cl_khr_fp64"),
        .has_wide_atomics =
            strstr(text_of(id, CL_DEVICE_EXTENSIONS).text, "cl_khr_int64_base_atomics"),
        .has_exact_floats = (number_of(id, CL_DEVICE_SINGLE_FP_CONFIG) & exact) == exact,
        .compute_units = number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .max_block_size = number_of(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .memory_size = number_of(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_buffer_size = number_of(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .shared_size = number_of(id, CL_DEVICE_LOCAL_MEM_SIZE),
        .constant_size = number_of(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)};
    snprintf(info->name, sizeof info->name, "%.127s", text_of(id, CL_DEVICE_NAME).text);
    snprintf(info->driver, sizeof info->driver, "%.63s %.63s",
             platform_text(platform, CL_PLATFORM_NAME).text, text_of(id, CL_DRIVER_VERSION).text);

    device->backend = &opencl_backend;
    device->tier = tier_of(device);
    if (strstr(info->driver, "Portable Computing Language")) device->traits |= IS_POCL;
    if (strstr(info->driver, "NVIDIA CUDA")) device->traits |= IS_NVIDIA;
    if (strstr(info->driver, "rusticl")) device->traits |= IS_RUSTICL;
    if (number_of(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        device->traits |= ROUNDS_DIVISION;
    device->max_parameter_size = number_of(id, CL_DEVICE_MAX_PARAMETER_SIZE);
    device->max_private_size = device->traits & IS_NVIDIA ? MAX_PRIVATE_SIZE : UINT64_MAX;
    device->is_serial = (device->traits & IS_POCL) && info->is_cpu;
    device->caches_code = device->traits & IS_POCL;
    device->max_stack_size = device->traits & IS_POCL ? pocl_stack_size() : UINT64_MAX;

    Digest maker = digest_text(digest_text((Digest){0}, info->name), info->driver);
    device->binary_tag = digest_text(maker, platform_text(platform, CL_PLATFORM_VERSION).text).low;
    return KDSL_OK;
}

kdsl_status opencl_open(Hardware *device) {
    cl_device_id id = device->id;
    Signals signals;
    signals_save(&signals);
    cl_int error;
    device->context = opencl.clCreateContext(NULL, 1, &id, NULL, NULL, &error);
    signals_reclaim(&signals);
    return opencl_check("clCreateContext", error);
}

kdsl_status opencl_adopt(Hardware *device) {
    TRY(open_loader());
    TRY(describe(device));
    return CALL(clRetainContext, device->context);
}

/* ---- All of them ---- */

/* Containers often have NVIDIA's OpenCL without the file that tells the loader of it. Ask it for
 * its platform as the loader would; the loader passes calls on to any object's own driver. */
static cl_platform_id unregistered_nvidia(void) {
    static struct { void *(*find)(const char *name); } nvidia;
    static Library driver = {"clGetExtensionFunctionAddress\0", &nvidia, ""};
    if (getenv("OCL_ICD_VENDORS") || getenv("OCL_ICD_FILENAMES") ||
        library_open(&driver, (const char *const[]){"libnvidia-opencl.so.1", NULL}))
        return NULL;
    void *address = nvidia.find("clIcdGetPlatformIDsKHR");
    __typeof__(clGetPlatformIDs) *get_platforms;
    memcpy(&get_platforms, &address, sizeof address);
    cl_platform_id platform;
    return address && get_platforms(1, &platform, NULL) == CL_SUCCESS ? platform : NULL;
}

/* Keeps the list in order of tier, and otherwise in the order found. */
static void add_platform(cl_platform_id platform, Hardware *list, size_t *count) {
    cl_device_id ids[MAX_DEVICES];
    cl_uint found;
    if (opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found)) return;
    for (cl_uint i = 0; i < found && *count < MAX_DEVICES; i++) {
        Hardware device = {.id = ids[i]};
        if (!number_of(ids[i], CL_DEVICE_AVAILABLE) || describe(&device)) continue;
        size_t position = (*count)++;
        for (; position && list[position - 1].tier > device.tier; position--)
            list[position] = list[position - 1];
        list[position] = device;
    }
}

static void add_platforms(Hardware *list, size_t *count) {
    cl_platform_id platforms[MAX_PLATFORMS], nvidia = unregistered_nvidia();
    cl_uint found;
    if (opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &found)) found = 0;
    for (cl_uint i = 0; i < found && i < MAX_PLATFORMS; i++) {
        add_platform(platforms[i], list, count);
        if (platforms[i] == nvidia) nvidia = NULL;
    }
    if (nvidia) add_platform(nvidia, list, count);
}

kdsl_status opencl_list(Hardware **list, size_t *count) {
    TRY(open_loader());
    if (!(*list = calloc(MAX_DEVICES, sizeof **list))) return out_of_memory();

    /* A driver that is starting up on one thread tells the others that it has no devices. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Signals signals;
    pthread_mutex_lock(&lock);
    signals_save(&signals);
    add_platforms(*list, count);
    signals_reclaim(&signals);
    pthread_mutex_unlock(&lock);

    for (size_t i = 0; i < *count; i++)
        snprintf((*list)[i].info.id, sizeof(*list)[i].info.id, "opencl:%d", (int)i);
    if (*count) return KDSL_OK;
    return fail(KDSL_ERROR_UNAVAILABLE,
                "OpenCL has no device: to run on the CPU, install the package pocl-opencl-icd");
}
