/* CUDA source to machine code, through NVRTC. `driver_major` is the version of CUDA that has to
 * load the result, or 0 if there is no driver. */
#ifndef KDSL_NVRTC_COMPILER_H
#define KDSL_NVRTC_COMPILER_H

#include "backend.h"

/* Gives machine code, or PTX for a GPU that is newer than NVRTC. */
kdsl_status nvrtc_compile(int driver_major, const kdsl_variant *variant, uint32_t architecture,
                          Bytes *image);

/* Names the installed NVRTC, usually without the cost of loading it. */
kdsl_status nvrtc_identify(int driver_major, Digest *identity);

#endif
