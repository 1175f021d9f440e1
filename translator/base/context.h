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
    Map constants;    /* so that equal constants are one value */
    Map results;      /* evaluate.c's, by instruction */
    Map replacements; /* what replace.c and retype.c have made of functions, types and tables */
    struct Function *drafts; /* the latest; see release_drafts */

    /* The rest is about the current call of the translator. */
    unsigned call_number;
    size_t operations, constant_steps; /* so far, against their limits */
    Text diagnostics;
    size_t error_count; /* repeats included */
    Map reported;       /* the places that already have an error */
    bool is_muted;      /* the latest error was a repeat, so its notes are dropped too */
    Span instance_site; /* the user's code that asked for what is being checked */
    const char *instance_name;
} Context;

void start_call(Context *context);

/* Reports an error once for each place. After MAX_ERRORS it abandons the work. */
void error_at(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);

/* These add to the latest error. */
void note_at(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);
void suggest(Context *context, const char *format, ...) PRINTF_LIKE(2);

/* Reports an error and abandons the work, through the arena's escape. */
_Noreturn void fatal_at(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);

/* Adds to a count of operations, and abandons the work past the limit. */
static inline void count_operations(Context *context, size_t *count, size_t more, Span span) {
    if ((*count += more) > MAX_OPERATIONS)
        fatal_at(context, span, "the program expands to more than %d operations, the limit",
                 MAX_OPERATIONS);
}

#endif
