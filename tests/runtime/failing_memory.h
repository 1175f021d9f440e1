/* Makes the library's allocations fail, for tests that link its objects. */
#ifndef KDSL_TESTS_FAILING_MEMORY_H
#define KDSL_TESTS_FAILING_MEMORY_H

#include "kdsl.h"

/* Runs the program again and again, failing every `stride`th of its allocations in turn. It must
 * succeed or say that memory ran out, and leave nothing behind. Gives the number of refusals.
 * With `in_arenas`, each of the translator's objects counts, as if it had needed a new block. */
long fail_allocations(kdsl_status program(void), long stride, bool in_arenas);

#endif
