/* What the shim's own tests share. */
#ifndef KDSL_SHIM_FIXTURE_H
#define KDSL_SHIM_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cuda_shim.h"
#include "results.h"

#define OK(call) assert_int_equal(call, SUCCESS)

/* A test that starts in a fresh context, and must leave no handle behind. */
#define IN_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)
int open_context(void **state);
int close_context(void **state);

/* The image of `source` for this --gpu-architecture, to be freed; null if it is refused. */
void *compile(const char *source, const char *architecture);

int test_driver(void);
int test_kernels(void);

#endif
