/* Judges one subject on some devices, at the chosen cases and at sampled points. */
#ifndef KDSL_ACCURACY_SWEEP_H
#define KDSL_ACCURACY_SWEEP_H

#include "cases.h"
#include "contract.h"
#include "evaluator.h"

enum { MOST_DEVICES = 4 };

typedef struct {
    kdsl_math math;
    long points;
    uint64_t seed;
    Cases cases;
} SweepSettings;

typedef struct {
    const char *name;
    Evaluator *evaluator;
    Quirks quirks; /* in single precision */
} SweepDevice;

/* Prints a line for each device, and returns whether every result was within its bound. */
bool sweep(const Subject *subject, const SweepDevice *devices, int device_count,
           const SweepSettings *settings);

#endif
