/* Chosen points: special values, known faults, exact powers, and outside test vectors. */
#ifndef KDSL_ACCURACY_CASES_H
#define KDSL_ACCURACY_CASES_H

#include "subjects.h"

typedef enum {
    LISTED_NOTHING,  /* the point is judged as a sampled one is */
    LISTED_ROUNDED,  /* and also against `value`, within the bound and half an ULP */
    LISTED_IN_PARTS, /* within one ULP of each part */
    LISTED_EXACTLY
} Listing;

typedef struct {
    const char *reference; /* null for any */
    const Format *format;  /* null for both */
    Point point;
    Listing listing;
    Wide value;
} Case;

typedef struct {
    Case *items;
    size_t count;
} Cases;

/* Says so if the folder lacks the outside vectors. */
Cases cases_load(const char *vector_folder);

/* Whether the subject can take the case's operands as they are. */
bool case_fits(const Case *item, const Subject *subject);

#endif
