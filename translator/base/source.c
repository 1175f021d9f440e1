/* Reading source files and finding lines in them. */
#include "base/source.h"

#include <errno.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/text.h"

static void find_lines(Arena *arena, Source *source) {
    const char *text = source->text;
    PUSH(arena, source->line_starts, starts_with(text, "\xEF\xBB\xBF") ? 3 : 0);
    for (uint32_t k = 0; k < source->length; k++)
        if (text[k] == '\n' || (text[k] == '\r' && text[k + 1] != '\n'))
            PUSH(arena, source->line_starts, k + 1);
}

Position span_position(Arena *arena, Span span) {
    Source *source = span.source;
    if (!source->line_starts.count) find_lines(arena, source);
    size_t low = 0, high = source->line_starts.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (source->line_starts.items[middle] <= span.start)
            low = middle;
        else
            high = middle;
    }
    uint32_t start = source->line_starts.items[low];
    uint32_t end = start + (uint32_t)strcspn(source->text + start, "\r\n");
    Position position = {(uint32_t)low + 1, 1, {source, start, end}};
    for (uint32_t k = start; k < span.start; k++)
        position.column += (source->text[k] & 0xC0) != 0x80;
    return position;
}

const char *span_text(Arena *arena, Span span) {
    return string_copy(arena, span.source->text + span.start, span.end - span.start);
}

static void close_file(void *file) {
    (void)fclose(file);
}

const char *read_file(Arena *arena, const char *path, size_t *length) {
    Cleanup *cleanup = arena_cleanup(arena, close_file);
    FILE *file = cleanup->resource = fopen(path, "rbe");
    if (!file) return NULL;
    Text text = {.arena = arena};
    char chunk[4096];
    while (!feof(file) && !ferror(file) && text.length <= MAX_SOURCE_SIZE)
        text_add_bytes(&text, chunk, fread(chunk, 1, sizeof chunk, file));
    int failure = ferror(file) ? errno : 0;
    cleanup_now(cleanup);
    errno = failure;
    *length = text.length;
    return failure ? NULL : text_string(&text);
}
