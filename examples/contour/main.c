/* Integrates a formula of the user's around the unit circle, compiling it at run time.
 *
 *     $ ./contour 'exp(z) / z**2'
 *     0.000000+6.283185i */
#include <complex.h>
#include <kdsl_typed.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 1 << 12 };

/* The trapezoid rule, which on a circle converges geometrically. */
static const char source_format[] = "cdouble f(cdouble z) { return %s; }\n"
                                    "kernel integrate(long n, reduce(+) cdouble total)\n"
                                    "    over (k < n) {\n"
                                    "    cdouble z = cispi(2.0 * k / n);\n"
                                    "    total += f(z) * z * (2i * PI / n);\n"
                                    "}\n";

static void check(kdsl_status status) {
    if (status == KDSL_OK) return;
    fprintf(stderr, "%s\n", kdsl_message());
    exit(EXIT_FAILURE);
}

static kdsl_module *compile(kdsl_device *device, const char *formula) {
    size_t size = (size_t)snprintf(NULL, 0, source_format, formula) + 1;
    char *source = malloc(size);
    if (!source) abort();
    snprintf(source, size, source_format, formula);
    kdsl_module *module;
    kdsl_status status = kdsl_module_compile(device, source, NULL, &module);
    free(source);
    check(status);
    return module;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "Usage: %s FORMULA-IN-z\n", argv[0]);
        return 2;
    }
    kdsl_device *device;
    kdsl_queue *queue;
    check(kdsl_device_open(NULL, &device));
    check(kdsl_queue_create(device, &queue));

    kdsl_module *module = compile(device, argv[1]);
    kdsl_kernel *kernel;
    check(kdsl_module_kernel(module, "integrate", &kernel));

    kdsl_cdouble_array total;
    check(kdsl_cdouble_array_create(device, KDSL_SHAPE(1), &total));
    int64_t n = POINTS;
    kdsl_argument arguments[] = {kdsl_pass_value(KDSL_LONG, &n, sizeof n),
                                 kdsl_pass_buffer(total.buffer)};
    check(kdsl_run(queue, kernel, arguments, 2));

    double complex integral;
    check(kdsl_cdouble_array_read(queue, total, &integral, 1));
    printf("%f%+fi\n", creal(integral), cimag(integral));

    kdsl_buffer_free(total.buffer);
    kdsl_module_free(module);
    kdsl_queue_free(queue);
    kdsl_device_free(device);
    return EXIT_SUCCESS;
}
