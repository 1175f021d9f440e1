/* The runner of source files that hold their expectations. tests/README.md has the format. */
#ifndef KDSL_TESTS_RUNNER_H
#define KDSL_TESTS_RUNNER_H

#include "options.h"
#include "process.h"

/* One `//!` comment. */
typedef struct {
    const char *name, *text;
    int line;
    int code_line; /* the nearest line at or above it that is not only directives */
} Directive;

typedef struct {
    const Directive *items;
    size_t count;
} Directives;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_DIRECTIVES(directive, list)                                                      \
    for (const Directive *directive = (list).items; directive < (list).items + (list).count; \
         directive++)
// NOLINTEND(bugprone-macro-parentheses)

/* One program of a file. */
typedef struct {
    const char *path, *name;
    const char *source; /* with directives and other cases left out, but not their lines */
    Directives directives;
} Case;

/* ---- cases.c ---- */

/* Exits if the file cannot be read or has an unknown directive. */
const Case *read_cases(const char *path, size_t *count);

bool is_named(const Directive *directive, const char *name);
Words split_words(const char *text);

/* The directives after a `run`, up to the next. */
Directives directives_of_run(const Case *test, const Directive *run);

/* The kernel, or null, and the values of a `run`. */
const char *parse_run(const Directive *run, kdsl_value **values, size_t *count);

kdsl_status open_program(const Case *test, bool unoptimised, kdsl_program **program);

/* ---- overlap.c ---- */

/* Where a run has `x=y`, gives the array of the output y for the input x too. */
kdsl_status share_arrays(kdsl_module *module, const char *kernel, kdsl_value *values, size_t count);

/* ---- main.c ---- */

/* Counts a check and, if it failed, prints why. `directive` may be null. */
bool check(bool passed, const Case *test, const Directive *directive, const char *format, ...)
    PRINTF_LIKE(4);
void count_skip(void);

/* ---- The checks ---- */

void check_source(const Case *test);
void check_diagnostics(const Case *test, const char *messages);
void check_runs(const Case *test, kdsl_queue *queue);
void check_results(const Case *test, const Directive *gives, const kdsl_value *results,
                   size_t count);

/* Null if NVRTC builds the source silently; otherwise what it said. */
const char *nvrtc_complaints(const char *source);
bool has_nvrtc(void);

#endif
