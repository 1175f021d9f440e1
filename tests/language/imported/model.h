/* A header as a host program would have it, with parts that mean nothing to a kernel. */
#ifndef MODEL_H
#define MODEL_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "nested.h"

#define SIDE 4
#define CELLS (SIDE * (SIDE + 2))
#define MASK 0xF0U
#define BIG 5000000000L
#define NEGATIVE (-3)
#define LETTER 'q'
#define GAIN 0.25F
#define THIRD (1.0 / 3)

static const short LIMIT = -300;
static const float STIFFNESS = 10 * GAIN;

typedef float real_t;
typedef enum { SOLID, LIQUID = 4, GAS } Phase;

typedef struct {
    uint16_t id;
    real_t position[3];
    float complex amplitude;
    Phase phase;
    struct {
        bool is_fixed;
        float weight;
    } inner;
} Particle;

struct tagged {
    int8_t low;
    int64_t high;
};

#define TITLE "model"
#define SQUARE(x) ((x) * (x))

typedef struct {
    float *values;
} WithPointer;

typedef struct {
    unsigned flag : 1;
} WithBits;

typedef struct __attribute__((packed)) {
    char tag;
    int value;
} Packed;

typedef union {
    int whole;
    float real;
} Either;

void save(FILE *file, const Particle *particles);

#endif
