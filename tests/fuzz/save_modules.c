/* Makes seeds: saves the first kernel of each FILE.kdsl that has one as FILE.kdsl.module. Device
 * source is left out, since the runtime does not read it. */
#include <limits.h>

#include "fuzz.h"
#include "idle_device.h"
#include "translator.h"

static void save(const kdsl_kernel_descriptor *kernel, const char *source_path) {
    for (uint32_t i = 0; i < kernel->variant_count; i++)
        ((kdsl_variant *)kernel->variants)[i].source = "";
    kdsl_module *module;
    void *bytes;
    size_t size;
    EXPECT(!kdsl_module_create(idle_device(), &kernel, 1, &module));
    EXPECT(!kdsl_module_save(module, &bytes, &size));
    kdsl_module_free(module);
    EXPECT(!kdsl_module_load(idle_device(), bytes, size, &module));
    kdsl_module_free(module);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.module", source_path);
    FILE *file = fopen(path, "wb");
    EXPECT(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    kdsl_free(bytes);
}

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        size_t instance_count;
        Program *program = program_from_file(paths[i], &(TranslateOptions){.fp64 = FP64_NATIVE});
        const char *const *instances = program_default_instances(program, &instance_count);
        const kdsl_kernel_descriptor *kernel =
            instance_count ? program_describe(program, *instances, 1 << KDSL_TARGET_CUDA) : NULL;
        if (kernel) save(kernel, paths[i]);
        program_free(program);
    }
    return EXIT_SUCCESS;
}
