/* The library's source, which the build embeds. */
#ifndef KDSL_EMBEDDED_H
#define KDSL_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name;
    const unsigned char *text;
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile library_files[]; /* the last has no name */

#endif
