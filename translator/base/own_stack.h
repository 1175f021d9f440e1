/* Runs work where its recursion does not depend on the caller's stack. */
#ifndef KDSL_OWN_STACK_H
#define KDSL_OWN_STACK_H

#include <stdbool.h>

/* Waits while a new thread does the work, in the C locale and the default floating-point state.
 * False if there is no memory for a thread. */
bool run_on_own_stack(void (*work)(void *data), void *data);

#endif
