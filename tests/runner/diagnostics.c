/* Holds a program's diagnostics against its `error` and `fix` directives, one for one. */
#include <stdlib.h>
#include <string.h>

#include "runner.h"

typedef struct {
    const char *position; /* "file:line:column", or empty */
    const char *message;
    const char
        *advice; /* the lines after it, but not the source line, where a fix proves nothing */
    bool is_expected;
} Diagnostic;

static bool is_caret_line(const char *line) {
    return line && line[strspn(line, " \t|")] == '^';
}

static Diagnostic *parse_diagnostics(const char *messages, size_t *count) {
    static const char label[] = "error: ";
    Diagnostic *found = NULL;
    *count = 0;
    char *rest = format_text("%s", messages);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *start = strstr(line, label);
        if (is_caret_line(rest)) continue;
        if (*count == 0 || (start && *line != ' ')) {
            int length = start && start - line > 2 ? (int)(start - line) - 2 : 0;
            Diagnostic diagnostic = {format_text("%.*s", length, line),
                                     start ? start + strlen(label) : line, "", false};
            APPEND(found, *count, diagnostic);
        } else {
            found[*count - 1].advice = format_text("%s\n%s", found[*count - 1].advice, line);
        }
    }
    return found;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool matches(const Case *test, const Directive *error, const Diagnostic *diagnostic) {
    size_t length = strcspn(error->text, " ");
    const char *place = format_text("%.*s", (int)length, error->text);
    const char *text = error->text + length + strspn(error->text + length, " ");
    if (diagnostic->is_expected || !strstr(diagnostic->message, text)) return false;
    if (strcmp(place, "-") == 0) return !strchr(diagnostic->position, ':');
    if (!strchr(place, ':')) place = format_text("%s:%d:%s", test->path, error->code_line, place);
    return ends_with(diagnostic->position, place);
}

void check_diagnostics(const Case *test, const char *messages) {
    size_t count = 0;
    Diagnostic *found = messages ? parse_diagnostics(messages, &count) : NULL, *latest = NULL;
    FOR_DIRECTIVES (directive, test->directives) {
        if (is_named(directive, "error")) {
            latest = NULL;
            for (size_t i = 0; i < count && !latest; i++)
                if (matches(test, directive, &found[i])) latest = &found[i];
            if (check(latest, test, directive, "no error %s", directive->text))
                latest->is_expected = true;
        } else if (is_named(directive, "fix")) {
            check(latest && strstr(latest->advice, directive->text), test, directive,
                  "no fix '%s'%s", directive->text, latest ? latest->advice : "");
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!found[i].is_expected)
            check(false, test, NULL, "unexpected:\n%s: error: %s%s", found[i].position,
                  found[i].message, found[i].advice);
}
