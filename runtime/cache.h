/* The disk cache: byte strings under digests. Whatever goes wrong with it is only a miss. */
#ifndef KDSL_CACHE_H
#define KDSL_CACHE_H

#include "backend.h"

/* The digest of what `before` stands for, followed by the data. */
Digest digest_add(Digest before, const void *data, size_t size);

/* Null counts as empty. */
Digest digest_text(Digest before, const char *text);

bool cache_load(Digest key, Bytes *contents);
void cache_store(Digest key, const void *contents, size_t size);

#endif
