/* Usage: kdsl_runner [--source] FILE... */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "runner.h"

enum { EXIT_SKIPPED = 77 };

static int passes, failures, skips;

bool check(bool passed, const Case *test, const Directive *directive, const char *format, ...) {
    if (passed) {
        passes++;
        return true;
    }
    failures++;
    fprintf(stderr, "%s:%d: failed: ", test->path, directive ? directive->line : 1);
    if (test->name) fprintf(stderr, "(case %s) ", test->name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return false;
}

void count_skip(void) {
    skips++;
}

int main(int count, char **arguments) {
    bool source_only = count > 1 && strcmp(arguments[1], "--source") == 0;
    int first_file = source_only ? 2 : 1;
    if (first_file >= count) die("usage: kdsl_runner [--source] FILE...");

    kdsl_queue *queue = source_only ? NULL : open_queue(&(Options){0});
    for (int i = first_file; i < count; i++) {
        size_t case_count;
        const Case *cases = read_cases(arguments[i], &case_count);
        for (const Case *test = cases; test < cases + case_count; test++)
            source_only ? check_source(test) : check_runs(test, queue);
    }
    kdsl_queue_free(queue);

    printf("Checks: %d held, %d did not, %d were skipped\n", passes, failures, skips);
    if (failures) return EXIT_FAILURE;
    return passes == 0 || (source_only && skips) ? EXIT_SKIPPED : EXIT_SUCCESS;
}
