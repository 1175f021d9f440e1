#include "verify_source.h"
void verify_source(Context *context, kdsl_target target, const char *source) {
    (void)target, (void)source;
    error_at(context, (Span){0}, "--verify is not available yet");
}
