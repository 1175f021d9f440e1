/* The library leaves the program that hosts it as it was, whatever the drivers get up to. */
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"
#include "support.h"

static void handler(int number) {
    (void)number;
}

typedef struct {
    void (*handlers[32])(int);
    char locale[64];
    int rounding;
} HostState;

static void assert_unchanged(HostState *known) {
    HostState now = {.rounding = fegetround()};
    strncpy(now.locale, setlocale(LC_ALL, NULL), sizeof now.locale - 1);
    for (int number = 1; number < (int)LENGTH(now.handlers); number++) {
        struct sigaction action;
        assert_int_equal(sigaction(number, NULL, &action), 0);
        now.handlers[number] = action.sa_handler;
    }
    if (!known->locale[0]) *known = now;
    assert_string_equal(now.locale, known->locale);
    assert_int_equal(now.rounding, known->rounding);
    for (int number = 1; number < (int)LENGTH(now.handlers); number++)
        if (now.handlers[number] != known->handlers[number])
            fail_msg("signal %d was taken", number);
}

static void launch(void) {
    kdsl_kernel *kernel;
    kdsl_buffer *x = counting(1, 8);
    assert_ok(kdsl_device_kernel(device, &scale_kernel, &kernel));
    assert_ok(
        kdsl_run(queue, kernel, ARGUMENTS(kdsl_pass_buffer(x), kdsl_pass_buffer(x), PASS_INT(2))));
    assert_int_equal(int_at(x, 7), 16);
    kdsl_buffer_free(x);
}

static void plan_a_transform(void) {
    kdsl_fft *fft;
    assert_ok(kdsl_fft_create(queue, KDSL_FORWARD, KDSL_CFLOAT, KDSL_SHAPE(2), LIST(int, 0), &fft));
    kdsl_fft_free(fft);
}

static void (*work)(void) = launch;

TEST(signals_locale_and_rounding_stay) {
    signal(SIGINT, handler);
    assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
    fesetround(FE_UPWARD);
    HostState known = {0};
    assert_unchanged(&known);
    open_device(NULL);
    assert_unchanged(&known);
    work();
    close_device(NULL);
    assert_unchanged(&known);
}

/* Usage: test_host [cold [fft]]. The drivers do other things when they have to compile, and LLVM
 * takes signals only at a process's first build. */
int main(int count, char **arguments) {
    (void)arguments;
    if (count > 2) {
        work = plan_a_transform;
        setenv("POCL_SIGFPE_HANDLER", "0", true); /* or PoCL starts LLVM as it opens */
    }
    Folder caches = make_folder();
    if (count > 1) {
        setenv("KDSL_CACHE_DIR", caches.path, true);
        setenv("POCL_CACHE_DIR", caches.path, true);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signals_locale_and_rounding_stay),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_folder(&caches);
    return failures;
}
