/* The rules that every descriptor from the translator keeps. */
#ifndef KDSL_SOUNDNESS_H
#define KDSL_SOUNDNESS_H

#include "kdsl_descriptor.h"

/* Its lists must be as long as their counts say. */
bool descriptor_is_sound(const kdsl_kernel_descriptor *kernel);

#endif
