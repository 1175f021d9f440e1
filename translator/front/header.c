#include "front/check.h"
void import_header(Checker *checker, const char *path, Span span) {
    error_at(checker->context, span, "cannot import %s: C headers are not supported yet", path);
}
