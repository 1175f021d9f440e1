/* Writes errors with their source line, a caret and a fix. */
#include <utf8proc.h>

#include "base/context.h"

enum { SHOWN_BEFORE = 100, SHOWN_AFTER = 60 }; /* bytes of a long line, around the caret */

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define CYAN "\033[1;36m"

void start_call(Context *context) {
    context->call_number++;
    context->operations = context->constant_steps = context->error_count = 0;
    context->diagnostics = (Text){.arena = context->arena};
    context->reported = (Map){0};
}

static void add_coloured(Context *context, const char *colour, const char *string) {
    bool coloured = context->options.colour;
    text_printf(&context->diagnostics, "%s%s%s", coloured ? colour : "", string,
                coloured ? "\033[0m" : "");
}

/* Tabs become spaces and control characters question marks, so that the caret lines up. */
static void add_excerpt(Context *context, Span span, Position position) {
    const char *text = span.source->text;
    uint32_t at = position.whole_line.start, end = position.whole_line.end;
    if (span.start > at + SHOWN_BEFORE) at = span.start - SHOWN_BEFORE;
    if (end > span.start + SHOWN_AFTER && end - at > SHOWN_BEFORE + SHOWN_AFTER)
        end = at + SHOWN_BEFORE + SHOWN_AFTER;

    Text line = {.arena = context->arena}, marks = {.arena = context->arena};
    bool has_caret = false;
    while (at < end) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size =
            utf8proc_iterate((const utf8proc_uint8_t *)text + at, end - at, &character);
        int width = size < 0 ? 1 : utf8proc_charwidth(character);
        if (character == '\t')
            width = 4, text_add(&line, "    ");
        else if (size < 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
            width = 1, text_add(&line, "?");
        else
            text_add_bytes(&line, text + at, (size_t)size);
        for (; width > 0 && (at < span.start || at < span.end); width--) {
            text_add(&marks, at < span.start ? " " : has_caret ? "~" : "^");
            has_caret = at >= span.start;
        }
        at += size < 0 ? 1 : (uint32_t)size;
    }
    if (!has_caret) text_add(&marks, "^");
    text_printf(&context->diagnostics, "%5u | %s\n      | ", position.line, text_string(&line));
    add_coloured(context, GREEN, text_string(&marks));
    text_add(&context->diagnostics, "\n");
}

static void add_message(Context *context, Span span, const char *colour, const char *label,
                        const char *message) {
    Position position = {0};
    if (span.source) {
        position = span_position(context->arena, span);
        add_coloured(context, BOLD,
                     string_printf(context->arena, "%s:%u:%u: ", span.source->path, position.line,
                                   position.column));
    }
    add_coloured(context, colour, label);
    text_printf(&context->diagnostics, " %s\n", message);
    if (span.source) add_excerpt(context, span, position);
}

static void add_error(Context *context, Span span, const char *message) {
    context->error_count++;
    const char *place = span.source
                            ? string_printf(context->arena, "%u %s", span.start, span.source->path)
                            : message;
    context->is_muted = map_find_name(&context->reported, place);
    if (context->is_muted) return;
    if (context->reported.count == MAX_ERRORS) {
        add_message(context, (Span){0}, RED, "error:", "too many errors; stopping here");
        longjmp(*context->arena->escape, 1);
    }
    *map_name_slot(context->arena, &context->reported, place) = context;
    if (context->instance_name)
        message = string_printf(context->arena, "%s (in %s)", message, context->instance_name);
    bool blames_caller = span.source && span.source->is_library && context->instance_site.source;
    add_message(context, blames_caller ? context->instance_site : span, RED, "error:", message);
    if (blames_caller) add_message(context, span, CYAN, "note:", "inside the library, here");
}

/* Sets `message` from the arguments after `format`. */
#define FORMAT_MESSAGE()                                                     \
    va_list arguments;                                                       \
    va_start(arguments, format);                                             \
    const char *message = string_vprintf(context->arena, format, arguments); \
    va_end(arguments)

void error_at(Context *context, Span span, const char *format, ...) {
    FORMAT_MESSAGE();
    add_error(context, span, message);
}

void note_at(Context *context, Span span, const char *format, ...) {
    FORMAT_MESSAGE();
    if (!context->is_muted) add_message(context, span, CYAN, "note:", message);
}

void suggest(Context *context, const char *format, ...) {
    FORMAT_MESSAGE();
    if (!context->is_muted) add_message(context, (Span){0}, GREEN, "  fix:", message);
}

void fatal_at(Context *context, Span span, const char *format, ...) {
    FORMAT_MESSAGE();
    add_error(context, span, message);
    longjmp(*context->arena->escape, 1);
}
