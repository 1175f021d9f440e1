/* The bodies on the host: how they start, and how they are saved. */
#ifndef SCENE_H
#define SCENE_H

#include <kdsl_typed.h>

typedef struct {
    size_t count;
    kdsl_float4 *bodies;
    kdsl_float3 *velocities;
} Scene;

/* Spinning clouds of total mass 1, within 1 of the origin on each axis; the same on every call.
 * Its arrays are null if memory runs out. */
Scene scene_create(size_t count);

void scene_free(Scene *scene);

/* These two say why on standard error when they return false. */
bool scene_write_table(const Scene *scene, const char *path);
bool scene_write_picture(const Scene *scene, float half_width, const char *path);

#endif
