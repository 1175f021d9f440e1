/* What the fuzz targets share. Each defines one entry point, which libFuzzer or replay.c calls. */
#ifndef KDSL_FUZZ_H
#define KDSL_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A broken promise counts as a crash. */
#define EXPECT(condition)                                                           \
    ((condition) ? (void)0                                                          \
                 : (printf("%s:%d: %s is false\n", __FILE__, __LINE__, #condition), \
                    fflush(stdout), abort()))

#endif
