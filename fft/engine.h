/* What is asked of a vendor's FFT library: a batch of dense complex transforms, and no more. */
#ifndef KDSL_FFT_ENGINE_H
#define KDSL_FFT_ENGINE_H

#include "private.h"

enum { MAX_FFT_RANK = 3 };

typedef struct {
    bool is_double, is_inverse;
    uint32_t rank;
    int64_t lengths[MAX_FFT_RANK]; /* the last is adjacent in memory; each is at least 2 */
    int64_t batch;
} Transform;

typedef struct {
    bool normalises; /* divides an inverse by its length */
    /* Leaves what it has made for `destroy`, even if it fails. */
    kdsl_status (*create)(kdsl_queue *queue, const Transform *transform, void **plan);
    /* Takes native memory. `to` and `from` are the same or apart. */
    kdsl_status (*run)(void *plan, void *to, void *from);
    void (*destroy)(void *plan);
} Engine;

extern const Engine cufft_engine, vkfft_engine;

#endif
