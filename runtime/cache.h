/* The disk cache: byte strings under digests. Whatever goes wrong with it is only a miss. */
#ifndef KDSL_CACHE_H
#define KDSL_CACHE_H

#include "backend.h"

bool cache_load(Digest key, Bytes *contents);
void cache_store(Digest key, const void *contents, size_t size);

#endif
