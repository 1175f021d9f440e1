/* Paths, and how generated files name other files. */
#include "paths.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "process.h"

const char *folder_of(const char *path) {
    return dirname(format_text("%s", path));
}

const char *name_of(const char *path) {
    return basename(format_text("%s", path));
}

const char *resolve_path(const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved)) return format_text("%s", resolved);
    if (errno != ENOENT || !*path || !realpath(folder_of(path), resolved)) return NULL;
    return format_text("%s/%s", resolved[1] ? resolved : "", name_of(path));
}

/* A relative path, so that a tree with generated files in it can be moved. */
const char *include_path(const char *includer, const char *included) {
    const char *from = resolve_path(includer), *to = resolve_path(included);
    if (!from || !to) die("cannot find %s: %s", from ? included : includer, strerror(errno));
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/') shared = i + 1;
    const char *path = to + shared;
    for (from += shared; *from; from++)
        if (*from == '/') path = format_text("../%s", path);
    if (strpbrk(path, "\"\n\r") || strstr(path, "??"))
        die("a C file cannot include %s, because of a quote, a line break or '?\?' in its path",
            included);
    return path;
}

static void write_make_word(FILE *out, const char *path) {
    if (strchr(path, '\n')) die("Make cannot name %s, which has a line break in it", path);
    for (; *path; path++) {
        if (strchr(" \t#:", *path)) fputc('\\', out);
        if (*path == '$') fputc('$', out);
        fputc(*path, out);
    }
}

void write_dependencies(FILE *out, kdsl_names targets, kdsl_names sources) {
    for (size_t i = 0; i < targets.count; i++) {
        write_make_word(out, targets.items[i]);
        fputc(i + 1 < targets.count ? ' ' : ':', out);
    }
    for (size_t i = 0; i < sources.count; i++) {
        fputs(" \\\n  ", out);
        write_make_word(out, sources.items[i]);
    }
    fputc('\n', out);
    /* With a rule of its own, an import that has been deleted does not stop Make. */
    for (size_t i = 1; i < sources.count; i++) {
        fputc('\n', out);
        write_make_word(out, sources.items[i]);
        fputs(":\n", out);
    }
}
