/* Times the complex functions over arrays on a CPU, beside PyOpenCL's complex header and beside the
 * C library under OpenMP. docs/speed.md describes the method.
 *
 * Usage: math_cpu PATH/pyopencl-complex.h [EXPRESSION...]     KDSL_DEVICE picks the device */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "math_table.h"
#include "math_trial.h"

int main(int argc, char **argv) {
    setlinebuf(stdout);
    char *header = argc > 1 ? realpath(argv[1], NULL) : NULL;
    if (!header) bench_fail("Usage: math_cpu PATH/pyopencl-complex.h [EXPRESSION...]");
    bool selected[MATH_FUNCTION_COUNT];
    select_functions(selected, argv + 2, argc - 2);

    kdsl_device *device;
    bench_check(kdsl_device_open(NULL, &device));
    const kdsl_device_info *info = kdsl_device_describe(device);
    if (!info->is_cpu) bench_fail("%s is not a CPU: set KDSL_DEVICE", info->name);
    printf("%s, %u threads, %s\n", info->name, info->compute_units, info->driver);
    puts("A ! marks a peer whose results were far off.\n\n"
         "                        millions a second         KDSL /\n"
         "                         KDSL  PyOpenCL C library the faster");

    Summary summary = {0};
    bool wrong = false;
    for (int is_double = 0; is_double < 2; is_double++) {
        Rig *rig = rig_create(device, is_double);
        for (int function = 0; function < MATH_FUNCTION_COUNT; function++) {
            if (!selected[function] || math_functions[function].kind != KIND_COMPLEX) continue;
            bool pyopencl_right = true, library_right;
            double ours = kdsl_streaming_rate(rig, function, &(double){0});
            double pyopencl = pyopencl_rate(rig, function, header, &pyopencl_right);
            double library = c_library_rate(rig, function, &library_right);
            double ratio = ours / fmax(pyopencl, library);
            print_row_name(is_double, function);
            print_cell(1000 * ours, 0, true);
            print_cell(1000 * pyopencl, 0, pyopencl_right);
            print_cell(1000 * library, 0, library_right);
            print_cell(ratio, 2, true);
            putchar('\n');
            summary_add(&summary, is_double, function, ratio);
        }
        putchar('\n');
        wrong |= rig_was_wrong(rig);
        rig_free(rig);
    }
    summary_report(&summary, "complex", "no such row was chosen");
    kdsl_device_free(device);
    free(header);
    if (wrong) bench_fail("some results were wrong");
    return 0;
}
