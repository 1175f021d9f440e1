/* NVRTC, NVIDIA's run-time compiler. It needs neither a GPU nor a driver. */
#include "nvrtc_compiler.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cache.h"
#include "cuda_api.h"

static struct { NVRTC_FUNCTIONS(SYMBOL_POINTER) } nvrtc;

static Library library = {
    .symbols = NVRTC_FUNCTIONS(SYMBOL_NAME),
    .table = &nvrtc,
    .missing = "NVRTC is not installed: install the CUDA toolkit, or the PyPI package "
               "nvidia-cuda-nvrtc with its lib folder in LD_LIBRARY_PATH"};

static _Atomic(const char *) library_path; /* once it is open */

static kdsl_status check(const char *call, nvrtcResult result) {
    if (!result) return KDSL_OK;
    return fail(result == KDSL_NVRTC_ERROR_OUT_OF_MEMORY ? KDSL_ERROR_MEMORY : KDSL_ERROR_SYSTEM,
                "%s failed: %s", call, nvrtc.nvrtcGetErrorString(result));
}

#define CALL(name, ...) check(#name, nvrtc.name(__VA_ARGS__))

/* ---- Which NVRTC ---- */

static kdsl_status open_nvrtc(int driver_major) {
    /* A driver cannot load code from a later major version, so its own comes first. */
    char matching[32];
    snprintf(matching, sizeof matching, "libnvrtc.so.%d", driver_major);
    const char *const names[] = {matching,
                                 "libnvrtc.so.13",
                                 "libnvrtc.so.12",
                                 "libnvrtc.so",
                                 "/usr/local/cuda/lib64/libnvrtc.so",
                                 NULL};
    TRY(library_open(&library, driver_major ? names : names + 1));
    const struct link_map *map;
    if (dlinfo(library.handle, RTLD_DI_LINKMAP, &map) != 0)
        return fail(KDSL_ERROR_SYSTEM, "cannot find NVRTC's file: %s", dlerror());
    library_path = map->l_name;
    return KDSL_OK;
}

static bool add_file(Digest *digest, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) return false;
    int64_t stamp[] = {file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    *digest = digest_add(digest_text(*digest, path), stamp, sizeof stamp);
    return true;
}

/* Loading NVRTC takes longer than all the rest of a cache hit. So it is known by its file, and the
 * cache keeps a note of where the dynamic linker, as it is now set up, last found that. */
kdsl_status nvrtc_identify(int driver_major, Digest *identity) {
    Digest note_key = digest_add((Digest){0}, &driver_major, sizeof driver_major);
    note_key = digest_text(note_key, getenv("LD_LIBRARY_PATH"));
    add_file(&note_key, "/etc/ld.so.cache");
    *identity = (Digest){0};

    Bytes note;
    const char *noted = cache_load(note_key, &note) ? (const char *)note.data : "";
    kdsl_status status = KDSL_OK;
    if (library_path || !add_file(identity, noted)) {
        status = open_nvrtc(driver_major);
        const char *path = library_path;
        if (!status && add_file(identity, path) && strcmp(noted, path) != 0)
            cache_store(note_key, path, strlen(path) + 1);
    }
    free(note.data);
    return status;
}

/* ---- Compiling ---- */

/* The latest architecture that NVRTC knows and that is not later than the one wanted. */
static kdsl_status nearest_architecture(uint32_t wanted, uint32_t *nearest) {
    int count = 0, known[256];
    TRY(CALL(nvrtcGetNumSupportedArchs, &count));
    if (count < 1 || count > (int)LENGTH(known))
        return fail(KDSL_ERROR_SYSTEM, "NVRTC lists %d architectures", count);
    TRY(CALL(nvrtcGetSupportedArchs, known));
    *nearest = 0;
    for (int i = 0; i < count; i++) /* in ascending order */
        if ((uint32_t)known[i] <= wanted) *nearest = (uint32_t)known[i];
    if (*nearest) return KDSL_OK;
    return fail(KDSL_ERROR_UNAVAILABLE,
                "sm_%u needs an older NVRTC: the one installed starts at sm_%d", wanted, known[0]);
}

static kdsl_status reserve(Bytes *output) {
    return (output->data = calloc(output->size + 1, 1)) ? KDSL_OK : out_of_memory();
}

#define TRY_FETCH(program, name, output)                 \
    do {                                                 \
        TRY(CALL(name##Size, program, &(output).size));  \
        TRY(reserve(&(output)));                         \
        TRY(CALL(name, program, (char *)(output).data)); \
    } while (0)

typedef struct {
    const kdsl_variant *variant;
    int driver_major;
    uint32_t architecture;
    bool as_ptx, verbose;
    Bytes image, log;
} Job;

static kdsl_status compile_program(nvrtcProgram program, Job *job) {
    int major, minor;
    TRY(CALL(nvrtcVersion, &major, &minor));
    if (job->driver_major && major > job->driver_major)
        return fail(KDSL_ERROR_UNAVAILABLE,
                    "NVRTC %d is too new for NVIDIA's driver, which is for CUDA %d: update the "
                    "driver, or install NVRTC %d",
                    major, job->driver_major, job->driver_major);
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%u",
             job->as_ptx ? "compute" : "sm", job->architecture);
    const char *options[5] = {architecture, "--modify-stack-limit=false"}; /* which is the host's */
    int count = 2, version = 100 * major + minor;
    if (version >= 1204) options[count++] = "--minimal";
    if (version >= 1209) options[count++] = "--no-cache";
    if (job->verbose) options[count++] = "--ptxas-options=-v";

    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, count, options);
    TRY_FETCH(program, nvrtcGetProgramLog, job->log);
    const char *log = (const char *)job->log.data;
    if (result == KDSL_NVRTC_ERROR_COMPILATION) return fail_to_build("NVRTC", job->variant, log);
    kdsl_status status = check("nvrtcCompileProgram", result);
    if (status) return fail(status, "%s\n%s", kdsl_message(), log);
    if (job->as_ptx)
        TRY_FETCH(program, nvrtcGetPTX, job->image);
    else
        TRY_FETCH(program, nvrtcGetCUBIN, job->image);
    return KDSL_OK;
}

static kdsl_status run_job(void *data) {
    Job *job = data;
    nvrtcProgram program;
    TRY(CALL(nvrtcCreateProgram, &program, job->variant->source, "kernel.cu", 0, NULL, NULL));
    kdsl_status status = compile_program(program, job);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}

kdsl_status nvrtc_compile(int driver_major, const kdsl_variant *variant, uint32_t architecture,
                          Bytes *image) {
    Job job = {variant, driver_major};
    TRY(open_nvrtc(driver_major));
    TRY(nearest_architecture(architecture, &job.architecture));
    job.as_ptx = job.architecture / 10 != architecture / 10;
    kdsl_status status = on_large_stack(run_job, &job);
    free(job.log.data);
    *image = job.image;
    return status;
}

/* ---- Machine code for another machine, and ptxas's report on it ---- */

/* The number that stands before the first `unit` in `text`. */
static uint32_t figure_before(const char *text, const char *unit) {
    const char *digits = text ? strstr(text, unit) : NULL;
    if (!digits) return 0;
    while (digits > text && digits[-1] >= '0' && digits[-1] <= '9') digits--;
    return (uint32_t)strtoul(digits, NULL, 10);
}

static kdsl_status package(const kdsl_variant *variant, const Job *job, kdsl_machine_code **code) {
    Phrase heading = {""};
    append(&heading, "Compiling entry function '%s'", variant->entry);
    const char *report = strstr((const char *)job->log.data, heading.text);

    *code = malloc(sizeof **code + job->image.size);
    if (!*code) return out_of_memory();
    **code = (kdsl_machine_code){.binary = {job->architecture, job->image.size,
                                            memcpy(*code + 1, job->image.data, job->image.size)},
                                 .registers = figure_before(report, " registers"),
                                 .stack_size = figure_before(report, " bytes stack frame"),
                                 .spill_size = figure_before(report, " bytes spill stores")};
    return KDSL_OK;
}

kdsl_status kdsl_variant_build(const kdsl_variant *variant, uint32_t architecture,
                               kdsl_machine_code **code) {
    CLEAR_RESULT(code);
    REQUIRE(variant);
    if (variant->target != KDSL_TARGET_CUDA || !variant->source)
        return fail(KDSL_ERROR_ARGUMENT, "%s has no CUDA source", variant->entry);
    Job job = {variant, .verbose = true};
    TRY(open_nvrtc(0));
    TRY(nearest_architecture(architecture, &job.architecture));
    if (job.architecture != architecture)
        return fail(KDSL_ERROR_UNAVAILABLE, "NVRTC does not know sm_%u; the nearest is sm_%u",
                    architecture, job.architecture);
    kdsl_status status = on_large_stack(run_job, &job);
    if (!status) status = package(variant, &job, code);
    free(job.image.data);
    free(job.log.data);
    return status;
}
