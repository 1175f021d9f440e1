/* The variants of a kernel: fast or general, for a GPU or serial, with doubles native or soft. */
#ifndef KDSL_VARIANTS_H
#define KDSL_VARIANTS_H

#include "passes/passes.h"

typedef LIST(Lowering *) Variants;

enum { FOR_READING = 1 << 16 }; /* a choice, beside FIRST_CHOICE and ON_SERIAL_DEVICE */

/* Adds those of the model's kernel: best first, or if they are for reading, plainest first. */
void add_variants(Lowering model, kdsl_target target, unsigned choice, Variants *variants);

/* Gives those that need doubles their soft twins: in their place, or as later choices. */
void soften_variants(Context *context, Variants *variants, bool wants_choices);

#endif
