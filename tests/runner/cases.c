/* Splits a test file into its programs and their directives. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "paths.h"
#include "runner.h"
#include "value.h"

static const char marker[] = "//!";

static const char run_directives[] = " gives prints prints-lines fails faults ";
static const char other_directives[] = " case flags instance needs skip run error fix emits lacks"
                                       " emits-cuda lacks-cuda emits-opencl lacks-opencl"
                                       " reports reports-no ";

typedef struct {
    const char *code; /* what precedes its directives, with the line's end */
    size_t section;   /* 0 before the first case */
} Line;

typedef struct {
    const char *path;
    Line *lines;
    size_t line_count, section_count;
    Directive *directives;
    size_t directive_count;
    int code_line;
} TestFile;

bool is_named(const Directive *directive, const char *name) {
    return strcmp(directive->name, name) == 0;
}

static bool is_among(const Directive *directive, const char *names) {
    return strstr(names, format_text(" %s ", directive->name));
}

Words split_words(const char *text) {
    Words words = {0};
    char *rest = format_text("%s", text);
    for (char *word; (word = strsep(&rest, " \t"));)
        if (*word) APPEND(words.items, words.count, word);
    return words;
}

static char *trimmed(const char *start, const char *end) {
    while (start < end && strchr(" \t", *start)) start++;
    while (end > start && strchr(" \t\r\n", end[-1])) end--;
    return format_text("%.*s", (int)(end - start), start);
}

static void add_directive(TestFile *file, char *text) {
    Directive *last = file->directive_count ? &file->directives[file->directive_count - 1] : NULL;
    int kept = last ? (int)strlen(last->text) - 1 : -1;
    if (kept >= 0 && last->text[kept] == '\\') {
        last->text = format_text("%.*s%s", kept, last->text, text);
        return;
    }
    const char *name = strsep(&text, " ");
    Directive directive = {name, text ? text + strspn(text, " ") : "", (int)file->line_count + 1,
                           file->code_line};
    if (!is_among(&directive, run_directives) && !is_among(&directive, other_directives))
        die("%s:%d: unknown directive '%s'", file->path, directive.line, name);
    if (!*directive.text && !is_named(&directive, "run"))
        die("%s:%d: '%s' needs something after it", file->path, directive.line, name);
    file->section_count += is_named(&directive, "case");
    APPEND(file->directives, file->directive_count, directive);
}

static void add_line(TestFile *file, const char *text) {
    const char *comment = strstr(text, marker);
    if (comment != text + strspn(text, " \t")) file->code_line = (int)file->line_count + 1;
    Line line = {comment ? format_text("%.*s\n", (int)(comment - text), text)
                         : format_text("%s", text)};
    while (comment) {
        const char *start = comment + strlen(marker);
        comment = strstr(start, marker);
        add_directive(file, trimmed(start, comment ? comment : start + strlen(start)));
    }
    line.section = file->section_count;
    APPEND(file->lines, file->line_count, line);
}

static bool belongs(const Line *line, size_t section) {
    return line->section == 0 || line->section == section;
}

static const char *source_of(const TestFile *file, size_t section) {
    size_t size = 1;
    for (size_t i = 0; i < file->line_count; i++) size += strlen(file->lines[i].code);
    char *source = allocate(size, 1), *end = source;
    for (const Line *line = file->lines; line < file->lines + file->line_count; line++)
        end = stpcpy(end, belongs(line, section) ? line->code : "\n");
    return source;
}

static Case make_case(const TestFile *file, size_t section) {
    Case test = {.path = file->path, .source = source_of(file, section)};
    Directive *kept = allocate(file->directive_count, sizeof *kept);
    test.directives.items = kept;
    bool has_run = false;
    for (size_t i = 0; i < file->directive_count; i++) {
        const Directive *directive = &file->directives[i];
        if (!belongs(&file->lines[directive->line - 1], section)) continue;
        if (is_named(directive, "case")) test.name = directive->text;
        has_run |= is_named(directive, "run");
        if (!has_run && is_among(directive, run_directives))
            die("%s:%d: '%s' must follow a run", file->path, directive->line, directive->name);
        kept[test.directives.count++] = *directive;
    }
    return test;
}

const Case *read_cases(const char *path, size_t *count) {
    TestFile file = {.path = path};
    FILE *in = fopen(path, "r");
    if (!in) die("cannot read %s: %s", path, strerror(errno));
    char *text = NULL;
    for (size_t capacity = 0; getline(&text, &capacity, in) > 0;) add_line(&file, text);
    free(text);
    fclose(in);

    Case *cases = NULL;
    *count = 0;
    for (size_t section = file.section_count > 0; section <= file.section_count; section++)
        APPEND(cases, *count, make_case(&file, section));
    return cases;
}

Directives directives_of_run(const Case *test, const Directive *run) {
    const Directive *end = run + 1, *last = test->directives.items + test->directives.count;
    while (end < last && !is_named(end, "run")) end++;
    return (Directives){run + 1, (size_t)(end - run - 1)};
}

const char *parse_run(const Directive *run, kdsl_value **values, size_t *count) {
    Words words = split_words(run->text);
    const char *kernel = words.count && !strchr(words.items[0], '=') ? words.items[0] : NULL;
    *values = parse_assignments(words, kernel != NULL, count);
    return kernel;
}

kdsl_status open_program(const Case *test, bool unoptimised, kdsl_program **program) {
    const char *command = "flags";
    FOR_DIRECTIVES (directive, test->directives)
        if (is_named(directive, "flags")) command = format_text("%s %s", command, directive->text);
    Words words = split_words(command);
    kdsl_options options =
        parse_options(COMMAND_COMPILE, (int)words.count, (char **)words.items).translation;

    const char **folders = allocate(options.import_folder_count, sizeof *folders);
    for (size_t i = 0; i < options.import_folder_count; i++)
        folders[i] = format_text("%s/%s", folder_of(test->path), options.import_folders[i]);
    options.import_folders = folders;
    options.unoptimised = unoptimised;
    return kdsl_program_from_text(test->path, test->source, strlen(test->source), &options,
                                  program);
}
