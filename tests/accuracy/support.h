/* Ends the test program when something other than a result goes wrong. */
#ifndef KDSL_ACCURACY_SUPPORT_H
#define KDSL_ACCURACY_SUPPORT_H

#include <err.h>
#include <stdlib.h>

#include "kdsl.h"

#define give_up(...) errx(1, __VA_ARGS__)

static inline void require(kdsl_status status) {
    if (status != KDSL_OK) give_up("%s", kdsl_message());
}

static inline void *resize(void *array, size_t count, size_t size) {
    void *resized = reallocarray(array, count, size);
    if (!resized) give_up("out of memory");
    return resized;
}

#endif
