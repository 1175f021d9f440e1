/* The bodies on the host: how they start, and how they are saved. */
#include "scene.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { CLOUDS = 3, PICTURE_SIZE = 640, DOT_SIZE = 2 };

static const float cloud_radius = 0.3F, cloud_spin = 2.2F;

/* Body i belongs to cloud i % CLOUDS. */
static const struct {
    kdsl_float3 centre, velocity;
    uint8_t colour[3];
} clouds[CLOUDS] = {
    {{-0.6F, -0.4F, 0.1F}, {0.45F, -0.4F, 0}, {200, 110, 50}},
    {{0.6F, -0.3F, -0.1F}, {0.15F, 0.55F, 0}, {60, 130, 220}},
    {{0, 0.65F, 0}, {-0.6F, -0.15F, 0}, {90, 190, 100}},
};

static float random_coordinate(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator */
    return (float)(*state >> 40) * 0x1p-23F - 1;
}

static kdsl_float3 random_offset(uint64_t *state) {
    for (;;) {
        float x = random_coordinate(state), y = random_coordinate(state);
        float z = random_coordinate(state);
        if (x * x + y * y + z * z < 1)
            return (kdsl_float3){cloud_radius * x, cloud_radius * y, cloud_radius * z};
    }
}

Scene scene_create(size_t count) {
    Scene scene = {count, calloc(count, sizeof *scene.bodies),
                   calloc(count, sizeof *scene.velocities)};
    if (!scene.bodies || !scene.velocities) scene_free(&scene);
    uint64_t state = 1;
    for (size_t i = 0; i < scene.count; i++) {
        kdsl_float3 p = clouds[i % CLOUDS].centre, v = clouds[i % CLOUDS].velocity;
        kdsl_float3 r = random_offset(&state);
        scene.bodies[i] = (kdsl_float4){p.x + r.x, p.y + r.y, p.z + r.z, 1 / (float)count};
        scene.velocities[i] = (kdsl_float3){v.x - cloud_spin * r.y, v.y + cloud_spin * r.x, v.z};
    }
    return scene;
}

void scene_free(Scene *scene) {
    free(scene->bodies);
    free(scene->velocities);
    *scene = (Scene){0};
}

bool scene_write_table(const Scene *scene, const char *path) {
    FILE *file = fopen(path, "w");
    bool is_written = file && fputs("x,y,z,mass,vx,vy,vz\n", file) >= 0;
    for (size_t i = 0; is_written && i < scene->count; i++) {
        kdsl_float4 p = scene->bodies[i];
        kdsl_float3 v = scene->velocities[i];
        is_written = fprintf(file, "%.9g,%.9g,%.9g,%.9g,%.9g,%.9g,%.9g\n", p.x, p.y, p.z, p.w, v.x,
                             v.y, v.z) > 0;
    }
    if (file && fclose(file) != 0) is_written = false;
    if (!is_written) perror(path);
    return is_written;
}

typedef uint8_t Picture[PICTURE_SIZE][PICTURE_SIZE][3];

/* Dots that overlap add up towards white. x and y run from -1 to 1, with y upwards. */
static void draw_dot(Picture picture, float x, float y, const uint8_t colour[3]) {
    if (!(x >= -1 && x <= 1 && y >= -1 && y <= 1)) return;
    float scale = (PICTURE_SIZE - DOT_SIZE) / 2.0F;
    int left = (int)((1 + x) * scale), top = (int)((1 - y) * scale);
    for (int row = top; row < top + DOT_SIZE; row++)
        for (int column = left; column < left + DOT_SIZE; column++)
            for (int channel = 0; channel < 3; channel++) {
                uint8_t *light = &picture[row][column][channel];
                *light += (255 - *light) * colour[channel] / 255;
            }
}

/* The box as seen along the z axis. */
bool scene_write_picture(const Scene *scene, float half_width, const char *path) {
    Picture *picture = calloc(1, sizeof *picture);
    if (!picture) {
        perror(path);
        return false;
    }
    for (size_t i = 0; i < scene->count; i++)
        draw_dot(*picture, scene->bodies[i].x / half_width, scene->bodies[i].y / half_width,
                 clouds[i % CLOUDS].colour);

    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = PICTURE_SIZE,
                       .height = PICTURE_SIZE,
                       .format = PNG_FORMAT_RGB};
    bool is_written = png_image_write_to_file(&image, path, 0, picture, 0, NULL);
    if (!is_written) fprintf(stderr, "%s: %s\n", path, image.message);
    free(picture);
    return is_written;
}
