/* What can be checked without a device: diagnostics, emitted text, and that compilers accept it. */
#include <stdlib.h>
#include <string.h>

#include "host/host.h"
#include "report.h"
#include "runner.h"

enum { BOTH_TARGETS = 1 << KDSL_TARGET_CUDA | 1 << KDSL_TARGET_OPENCL };

static bool has_directive(Directives directives, const char *name) {
    FOR_DIRECTIVES (directive, directives)
        if (is_named(directive, name)) return true;
    return false;
}

static void add_once(Words *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0) return;
    APPEND(words->items, words->count, word);
}

/* A run that is meant to be refused may have no instance; the device tests judge that. */
static void add_instance_of_run(Words *instances, const Case *test, const Directive *run,
                                kdsl_program *program) {
    kdsl_value *values;
    size_t count;
    const char *kernel = parse_run(run, &values, &count), *instance;
    const kdsl_kernel_descriptor *descriptor;
    if (kdsl_program_deduce(program, kernel, values, count, &instance) == KDSL_OK &&
        kdsl_program_describe(program, instance, 0, &descriptor) == KDSL_OK)
        add_once(instances, descriptor->name);
    else
        check(has_directive(directives_of_run(test, run), "fails"), test, run, "%s",
              kdsl_message());
}

static kdsl_status find_instances(const Case *test, kdsl_program *program, kdsl_names *names) {
    bool are_named = has_directive(test->directives, "instance");
    if (!are_named && !has_directive(test->directives, "run"))
        return kdsl_program_list(program, KDSL_LIST_INSTANCES, names);
    Words instances = {0};
    FOR_DIRECTIVES (directive, test->directives) {
        if (is_named(directive, "instance")) add_once(&instances, directive->text);
        if (is_named(directive, "run") && !are_named)
            add_instance_of_run(&instances, test, directive, program);
    }
    *names = (kdsl_names){instances.items, instances.count};
    return KDSL_OK;
}

/* With a blank for each line's end and the indentation after it. */
static const char *on_one_line(const char *text) {
    char *line = allocate(strlen(text) + 1, 1);
    for (char *end = line; *text; text += *text == '\n' ? strspn(text, "\n ") : 1)
        *end++ = (char)(*text == '\n' ? ' ' : *text);
    return line;
}

static void check_text(const Case *test, const char *has, const char *lacks, const char *what,
                       const char *text) {
    const char *line = on_one_line(text);
    FOR_DIRECTIVES (directive, test->directives) {
        bool is_wanted = is_named(directive, has);
        if (is_wanted || is_named(directive, lacks))
            check(is_wanted == (strstr(line, directive->text) != NULL), test, directive,
                  "the %s %s '%s':\n%s", what, is_wanted ? "lacks" : "has", directive->text, text);
    }
}

static void check_emitted(const Case *test, kdsl_target target, const char *source) {
    const char *name = target_name(target), *what = format_text("%s source", name);
    check_text(test, "emits", "lacks", what, source);
    check_text(test, format_text("emits-%s", name), format_text("lacks-%s", name), what, source);
    if (target != KDSL_TARGET_CUDA) return;
    if (!has_nvrtc()) {
        count_skip();
        return;
    }
    const char *complaints = nvrtc_complaints(source);
    check(!complaints, test, NULL, "NVRTC says:\n%s", complaints);
}

static void check_report(const Case *test, kdsl_program *program, kdsl_names instances) {
    if (!has_directive(test->directives, "reports") &&
        !has_directive(test->directives, "reports-no"))
        return;
    char *report;
    size_t length;
    FILE *out = open_memstream(&report, &length);
    for (size_t i = 0; i < instances.count; i++) {
        const kdsl_kernel_descriptor *kernel;
        require(kdsl_program_describe(program, instances.items[i], BOTH_TARGETS, &kernel));
        write_report(out, kernel, NULL, 0);
    }
    fclose(out);
    check_text(test, "reports", "reports-no", "report", report);
    free(report);
}

/* Only the default instances can be verified, and a template with a constant has none. */
static void check_with_libclang(const Case *test, kdsl_program *program) {
    kdsl_names defaults;
    if (kdsl_program_list(program, KDSL_LIST_INSTANCES, &defaults) != KDSL_OK) return;
    kdsl_status status = kdsl_program_verify(program);
    check(status == KDSL_OK, test, NULL, "%s", kdsl_message());
}

void check_source(const Case *test) {
    kdsl_program *program;
    kdsl_names instances;
    const char *cuda, *opencl;
    bool is_translated =
        open_program(test, false, &program) == KDSL_OK && kdsl_program_check(program) == KDSL_OK &&
        find_instances(test, program, &instances) == KDSL_OK &&
        kdsl_program_source(program, KDSL_TARGET_CUDA, instances, &cuda) == KDSL_OK &&
        kdsl_program_source(program, KDSL_TARGET_OPENCL, instances, &opencl) == KDSL_OK;
    check_diagnostics(test, is_translated ? NULL : kdsl_message());
    if (is_translated) {
        check_emitted(test, KDSL_TARGET_CUDA, cuda);
        check_emitted(test, KDSL_TARGET_OPENCL, opencl);
        check_report(test, program, instances);
        check_with_libclang(test, program);
    }
    kdsl_program_free(program);
}
