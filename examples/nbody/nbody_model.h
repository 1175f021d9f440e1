/* What the host program and the kernels of nbody.kdsl must agree on. */
#ifndef NBODY_MODEL_H
#define NBODY_MODEL_H

#define TILE 256        /* bodies that a group holds in shared memory at a time */
#define SOFTENING 1e-4f /* added to each squared distance, which keeps close passes finite */

typedef struct {
    float dt;
    float half_width; /* the walls are at -half_width and +half_width on each axis */
} Step;

#endif
