/* A second opinion on emitted source, from libclang. */
#ifndef KDSL_VERIFY_SOURCE_H
#define KDSL_VERIFY_SOURCE_H

#include "base/context.h"

/* Reports each of clang's errors and warnings as an error. */
void verify_source(Context *context, kdsl_target target, const char *source);

#endif
