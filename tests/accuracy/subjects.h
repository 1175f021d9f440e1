/* What gets built and run: each function in each precision, under each of its names. */
#ifndef KDSL_ACCURACY_SUBJECTS_H
#define KDSL_ACCURACY_SUBJECTS_H

#include "functions.h"
#include "kdsl.h"
#include "references.h"

enum { EXPRESSION_SIZE = 128 };

typedef struct {
    char expression[EXPRESSION_SIZE];
    bool is_alias;
    unsigned operands; /* USES_Z and the rest; a constant exponent is none of them */
    const Function *function;
    const Reference *reference;
    const Format *format;
} Subject;

/* Floats, then doubles. `library` is the library's own list of names. The caller frees them. */
Subject *subjects_of(kdsl_names library, size_t *count);

/* Whether the text has this identifier in it. */
bool mentions(const char *text, const char *identifier);

/* Whether the subject's reference is this one. */
bool refers_to(const Subject *subject, const char *reference);

/* What a reference divides point.w by. */
int divisor_of(const Subject *subject);

/* The point as the subject sees it: rounded, zero where unread, with any constant exponent. */
Point subject_point(const Subject *subject, Point point);

#endif
