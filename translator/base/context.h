/* What every stage of one compilation shares: memory, options and diagnostics. */
#ifndef KDSL_CONTEXT_H
#define KDSL_CONTEXT_H

#include "base/limits.h"
#include "base/map.h"
#include "base/source.h"
#include "base/text.h"
#include "translator.h"

typedef struct {
    Arena *arena;
    TranslateOptions options;
    Map constants;       /* so that equal constants are one value */
    Map replacements;    /* what replace.c and retype.c have made of functions, types and tables */
    size_t instructions; /* built so far, against MAX_INSTRUCTIONS */

    Text diagnostics;
    size_t error_count; /* repeats included */
    Map reported;       /* the places that already have an error */
    bool is_muted;      /* the latest error was a repeat, so its notes are dropped too */
    Span instance_site; /* the user's code that asked for what is being checked */
    const char *instance_name;
} Context;

/* Reports an error once for each place. After MAX_ERRORS it abandons the work. */
void error_at(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);

/* These add to the latest error. */
void note_at(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);
void suggest(Context *context, const char *format, ...) PRINTF_LIKE(2);

/* Reports an error and abandons the work, through the arena's escape. */
_Noreturn void fatal_at(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);

#endif
