/* Memory runs out at any point of a translation: in the scanner, the parser, an imported C header,
 * the checker, a pass or the emitter. Usage: test_translation_failures STRIDE */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "failing_memory.h"
#include "support.h"

static long stride;
static Folder folder;
static char path[PATH_MAX];
static char expected[1 << 16];

/* A failure that passes unnoticed would show in the source. */
static kdsl_status ask(kdsl_program *program) {
    kdsl_names names;
    const char *source;
    const kdsl_kernel_descriptor *descriptor;
    TRY(kdsl_program_list(program, KDSL_LIST_INSTANCES, &names));
    TRY(kdsl_program_describe(program, names.items[0], 1U << KDSL_TARGET_OPENCL, &descriptor));
    TRY(kdsl_program_source(program, KDSL_TARGET_CUDA, (kdsl_names){names.items, 1}, &source));
    if (!*expected) strncpy(expected, source, sizeof expected - 1);
    assert_string_equal(source, expected);
    return KDSL_OK;
}

static kdsl_status translate(void) {
    kdsl_program *program;
    TRY(kdsl_program_from_file(path, &(kdsl_options){(const char *[]){"K=3"}, 1}, &program));
    kdsl_status status = ask(program);
    if (status) status = ask(program); /* which must not build on what was abandoned */
    kdsl_program_free(program);
    return status;
}

static void sweep(const char *source, long step, long least) {
    write_file(&folder, "main.kdsl", source, path);
    *expected = '\0';
    assert_ok(translate());
    assert_true(fail_allocations(translate, 1, false) >= 3);
    assert_true(fail_allocations(translate, step, true) >= least / step);
}

TEST(a_template_with_an_import) {
    write_file(&folder, "k.kdsl", "const int K = 1; struct Step { int by; };", path);
    sweep("import \"k.kdsl\";\n"
          "template <real T> kernel k(const complex<T> z[n], Step s, reduce(+) T sum)\n"
          "    over (i < n) { sum += abs(z[i + s.by] / z[K]); }",
          stride, 10000);
}

TEST(a_c_header) {
    write_file(&folder, "k.h",
               "#include <stdint.h>\n#define HALF (1. / 2)\nenum { ONE = 1 };\ntypedef struct { "
               "int32_t by; } Step;",
               path);
    sweep("import \"k.h\"; const int K = 1; kernel k(Step s, float y[2]) { y[ONE] = HALF * s.by * "
          "K; }",
          1 + stride / 8, 500);
}

static kdsl_status diagnose(void) {
    kdsl_program *program;
    kdsl_status status = kdsl_program_from_file(path, NULL, &program);
    assert_int_not_equal(status, KDSL_OK);
    if (status != KDSL_ERROR_SOURCE) return status;
    if (strcmp(kdsl_message(), "out of host memory") != 0)
        assert_non_null(strstr(kdsl_message(), "main.kdsl:2:"));
    return KDSL_OK;
}

/* The nesting makes the parser's stack grow. */
TEST(a_program_with_errors) {
    char source[600] = "const int K = ";
    memset(source + strlen(source), '(', 220);
    memcpy(source + strlen(source), "1", 2);
    memset(source + strlen(source), ')', 220);
    static const char rest[] = ";\nkernel k(int y[1]) { y[0] = ; y[0] = 'ab' 3; }";
    memcpy(source + strlen(source), rest, sizeof rest);
    write_file(&folder, "main.kdsl", source, path);
    assert_true(fail_allocations(diagnose, 1, true) >= 20);
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    stride = strtol(arguments[1], NULL, 10);
    folder = make_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_template_with_an_import),
        cmocka_unit_test(a_c_header),
        cmocka_unit_test(a_program_with_errors),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_folder(&folder);
    return failures;
}
