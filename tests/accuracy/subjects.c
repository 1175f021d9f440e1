/* What gets built and run: each function in each precision, under each of its names. */
#include "subjects.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

bool mentions(const char *text, const char *identifier) {
    size_t length = strlen(identifier);
    for (const char *at = text; (at = strstr(at, identifier)); at++)
        if ((at == text || !is_name_character(at[-1])) && !is_name_character(at[length]))
            return true;
    return false;
}

bool refers_to(const Subject *subject, const char *reference) {
    return strcmp(subject->function->reference, reference) == 0;
}

int divisor_of(const Subject *subject) {
    return subject->function->denominator ? subject->function->denominator : 1;
}

Point subject_point(const Subject *subject, Point point) {
    unsigned operands = subject->operands;
    double complex z = rounded(subject->format, point.z), w = rounded(subject->format, point.w);
    if (!(operands & USES_Z)) z = operands & USES_X ? creal(z) : 0;
    if (operands & USES_N) {
        double limit = refers_to(subject, "ldexp") ? 0x1p31 : 0x1p63;
        w = fabs(creal(w)) < limit ? (double)llrint(creal(w)) : 0;
    }
    if (!(operands & (USES_W | USES_T))) w = operands & (USES_Y | USES_N) ? creal(w) : 0;
    return (Point){z, subject->function->denominator ? subject->function->numerator : w};
}

typedef struct {
    kdsl_names library;
    const Format *format;
    Subject *items;
    size_t count;
} List;

static void add(List *list, const Function *function, const char *expression, bool is_alias) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].format == list->format &&
            strcmp(list->items[i].expression, expression) == 0)
            return;

    Subject subject = {"",          is_alias, 0, function, reference_named(function->reference),
                       list->format};
    if (!subject.reference) give_up("%s has no reference", expression);
    snprintf(subject.expression, sizeof subject.expression, "%s", expression);
    static const char *const operands[] = {"z", "w", "x", "y", "t", "n"};
    for (size_t i = 0; i < COUNT(operands); i++)
        subject.operands |= mentions(expression, operands[i]) << i;
    if (function->denominator) subject.operands &= USES_Z | USES_X;

    list->items = resize(list->items, list->count + 1, sizeof subject);
    list->items[list->count++] = subject;
}

static bool is_listed(kdsl_names names, const char *name) {
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0) return true;
    return false;
}

/* sin is also sinf, csin and csinf, and abs is fabs, wherever the library has such a name. */
static void add_aliases(List *list, const Function *function) {
    char name[16] = "pow", arguments[16] = "?, ?)";
    int end = 0;
    sscanf(function->expression, "%c ** %c%n", &arguments[0], &arguments[3], &end);
    bool is_power = end > 0 && !function->expression[end] && !function->denominator;
    if (!is_power &&
        sscanf(function->expression, "%15[a-z0-9](%15[xyzt, )n]", name, arguments) != 2)
        return;

    bool is_complex = strpbrk(arguments, "zw");
    for (int variant = 0; variant < 4; variant++) {
        const char *prefix = variant & 1 ? (is_complex ? "c" : "f") : "";
        const char *suffix = variant & 2 ? "f" : "";
        if (*suffix && (is_double(list->format) || (is_complex && !*prefix))) continue;
        char alias[32], expression[EXPRESSION_SIZE];
        snprintf(alias, sizeof alias, "%s%s%s", prefix, name, suffix);
        if (!is_listed(list->library, alias)) continue;
        snprintf(expression, sizeof expression, "%s(%s", alias, arguments);
        add(list, function, expression, true);
        if (*prefix != 'c') continue;
        expression[strlen(alias) + 1] = 'x'; /* these make a real argument complex */
        add(list, function, expression, true);
    }
}

Subject *subjects_of(kdsl_names library, size_t *count) {
    List list = {library};
    for (int precision = 0; precision < 2; precision++) {
        list.format = precision ? &double_format : &float_format;
        for (size_t i = 0; i < function_count; i++)
            add(&list, &functions[i], functions[i].expression, false);
        for (size_t i = 0; i < function_count; i++) add_aliases(&list, &functions[i]);
    }
    *count = list.count;
    return list.items;
}
