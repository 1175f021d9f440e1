/* A bump allocator over a chain of chunks. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

struct ArenaChunk {
    ArenaChunk *previous;
    size_t size;
    alignas(ARENA_ALIGNMENT) char bytes[];
};

enum { CHUNK_SIZE = HUGE_PAGE - sizeof(ArenaChunk) };

void arena_give_up(Arena *arena) {
    arena->exhausted = true;
    longjmp(*arena->escape, 1);
}

/* With small pages, a third of a translation is the kernel's time in supplying them. */
static char *add_chunk(Arena *arena, size_t size) {
    size += sizeof(ArenaChunk);
    ArenaChunk *chunk =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) arena_give_up(arena);
    madvise(chunk, size, MADV_HUGEPAGE);
    chunk->size = size;
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size - sizeof *chunk);
    return chunk->bytes;
}

void *arena_extend(Arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2) arena_give_up(arena);
    size_t rounded = arena_rounded(total);
    bool is_alone = rounded > CHUNK_SIZE / 4;
    char *bytes = add_chunk(arena, is_alone ? rounded : CHUNK_SIZE);
    if (!is_alone) {
        arena->next = bytes + rounded;
        arena->room = CHUNK_SIZE - rounded;
    }
    ASAN_UNPOISON_MEMORY_REGION(bytes, total);
    return bytes;
}

Cleanup *arena_cleanup(Arena *arena, void (*release)(void *resource)) {
    Cleanup *cleanup = NEW(arena, Cleanup);
    *cleanup = (Cleanup){arena->cleanups, release, NULL};
    return arena->cleanups = cleanup;
}

void cleanup_now(Cleanup *cleanup) {
    if (cleanup->resource) cleanup->release(cleanup->resource);
    cleanup->resource = NULL;
}

void arena_free(Arena *arena) {
    for (; arena->cleanups; arena->cleanups = arena->cleanups->previous)
        cleanup_now(arena->cleanups);
    while (arena->chunks) {
        ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
        munmap(chunk, chunk->size);
    }
}

void *list_grown(Arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return items;
    size_t wanted = count ? 2 * count : 4;
    void *grown = arena_allocate(arena, wanted, size);
    *capacity = wanted;
    return count ? memcpy(grown, items, count * size) : grown;
}
