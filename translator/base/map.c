/* A chained hash table. */
#include "base/map.h"

#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct MapEntry {
    MapEntry *next;
    void *value;
    uint32_t hash, length;
    char key[];
};

static MapEntry *find_entry(const Map *map, const void *key, size_t length, uint32_t hash) {
    MapEntry *entry = map->capacity ? map->buckets[hash & (map->capacity - 1)] : NULL;
    while (entry &&
           (entry->hash != hash || entry->length != length || memcmp(entry->key, key, length) != 0))
        entry = entry->next;
    return entry;
}

static void link_entry(Map *map, MapEntry *entry) {
    MapEntry **bucket = &map->buckets[entry->hash & (map->capacity - 1)];
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(Arena *arena, Map *map) {
    Map grown = {.count = map->count, .capacity = map->capacity ? 4 * map->capacity : 32};
    grown.buckets = NEW_ARRAY(arena, MapEntry *, grown.capacity);
    for (size_t k = 0; k < map->capacity; k++)
        for (MapEntry *entry = map->buckets[k], *next; entry; entry = next) {
            next = entry->next;
            link_entry(&grown, entry);
        }
    *map = grown;
}

void **map_slot(Arena *arena, Map *map, const void *key, size_t length) {
    uint32_t hash = (uint32_t)XXH3_64bits(key, length);
    MapEntry *entry = find_entry(map, key, length, hash);
    if (entry) return &entry->value;
    if (map->count == map->capacity) grow(arena, map);
    entry = arena_allocate(arena, 1, sizeof *entry + length);
    entry->hash = hash;
    entry->length = (uint32_t)length;
    memcpy(entry->key, key, length);
    link_entry(map, entry);
    map->count++;
    return &entry->value;
}

void *map_find(const Map *map, const void *key, size_t length) {
    MapEntry *entry = find_entry(map, key, length, (uint32_t)XXH3_64bits(key, length));
    return entry ? entry->value : NULL;
}

void **map_name_slot(Arena *arena, Map *map, const char *name) {
    return map_slot(arena, map, name, strlen(name));
}

void *map_find_name(const Map *map, const char *name) {
    return map_find(map, name, strlen(name));
}
