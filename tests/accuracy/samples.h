/* Seeded points, crowded where functions break. */
#ifndef KDSL_ACCURACY_SAMPLES_H
#define KDSL_ACCURACY_SAMPLES_H

#include <stdint.h>

#include "numbers.h"

typedef struct {
    const Format *format;
    unsigned operands; /* USES_Z and the rest */
    bool is_power;
    uint64_t state;
} Sampler;

/* Call it before any other thread samples. */
void samples_start(void);

/* The point has yet to be rounded to the format. */
Point sample(Sampler *sampler);

/* A point that differs from this one, much or little, in some of its parts. */
Point sample_near(Sampler *sampler, Point point);

#endif
