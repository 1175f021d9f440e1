/* Three clouds of particles circle one another in a reflecting cube.
 *
 *     nbody [BODIES [STEPS]]
 *
 * It shows the energy as it goes, and leaves the final state in nbody.csv and nbody.png. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "nbody.kdsl.h"
#include "scene.h"

enum { DEFAULT_BODIES = 2048, DEFAULT_STEPS = 1000, REPORTS = 10 };

static const Step step = {.dt = 0.002F, .half_width = 1};

typedef struct {
    kdsl_queue *queue;
    kdsl_float4_array body;
    kdsl_float3_array vel, acc;
    kdsl_float_array energy;
} Simulation;

static void check(kdsl_status status) {
    if (status == KDSL_OK) return;
    fprintf(stderr, "%s\n", kdsl_message());
    exit(EXIT_FAILURE);
}

static Simulation start(const Scene *scene) {
    kdsl_device *device;
    check(kdsl_device_open(NULL, &device));
    printf("%zu bodies on %s\n", scene->count, kdsl_device_describe(device)->name);

    Simulation s;
    kdsl_shape shape = KDSL_SHAPE((int64_t)scene->count);
    check(kdsl_queue_create(device, &s.queue));
    check(kdsl_float4_array_create(device, shape, &s.body));
    check(kdsl_float3_array_create(device, shape, &s.vel));
    check(kdsl_float3_array_create(device, shape, &s.acc));
    check(kdsl_float_array_create(device, KDSL_SHAPE(1), &s.energy));
    kdsl_device_free(device);

    check(kdsl_float4_array_write(s.queue, s.body, scene->bodies, scene->count));
    check(kdsl_float3_array_write(s.queue, s.vel, scene->velocities, scene->count));
    check(nbody_accelerate(s.queue, s.body, s.acc));
    return s;
}

static void run(const Simulation *s, long steps) {
    check(nbody_kick(s->queue, s->vel, s->acc, -step.dt / 2));
    for (long i = 0; i < steps; i++) {
        check(nbody_advance(s->queue, s->body, s->vel, s->acc, step));
        check(nbody_accelerate(s->queue, s->body, s->acc));
    }
    check(nbody_kick(s->queue, s->vel, s->acc, step.dt / 2));
}

static float energy(const Simulation *s) {
    float total;
    check(nbody_energy(s->queue, s->body, s->vel, s->energy));
    check(kdsl_float_array_read(s->queue, s->energy, &total, 1));
    return total;
}

static void finish(const Simulation *s, Scene *scene) {
    check(kdsl_float4_array_read(s->queue, s->body, scene->bodies, scene->count));
    check(kdsl_float3_array_read(s->queue, s->vel, scene->velocities, scene->count));
    kdsl_buffer_free(s->body.buffer);
    kdsl_buffer_free(s->vel.buffer);
    kdsl_buffer_free(s->acc.buffer);
    kdsl_buffer_free(s->energy.buffer);
    kdsl_queue_free(s->queue);
}

static void simulate(Scene *scene, long steps) {
    Simulation simulation = start(scene);
    float initial = energy(&simulation);
    for (long done = 0; done < steps;) {
        long batch = (steps - 1) / REPORTS + 1;
        if (batch > steps - done) batch = steps - done;
        run(&simulation, batch);
        done += batch;
        float now = energy(&simulation);
        printf("step %6ld of %ld   energy %.6f   drift %+.1e\n", done, steps, now,
               (now - initial) / fabsf(initial));
        fflush(stdout);
    }
    finish(&simulation, scene);
}

/* Negative unless the text is a whole number. */
static long parse_count(const char *text) {
    char *end;
    errno = 0;
    long count = strtol(text, &end, 10);
    return errno || end == text || *end ? -1 : count;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? parse_count(argv[1]) : DEFAULT_BODIES;
    long steps = argc > 2 ? parse_count(argv[2]) : DEFAULT_STEPS;
    if (argc > 3 || count < 1 || steps < 0) {
        fprintf(stderr, "Usage: %s [BODIES [STEPS]]\n", argv[0]);
        return 2;
    }
    Scene scene = scene_create((size_t)count);
    if (!scene.bodies) {
        fprintf(stderr, "There is no memory for %ld bodies\n", count);
        return EXIT_FAILURE;
    }
    simulate(&scene, steps);
    bool is_saved = scene_write_table(&scene, "nbody.csv") &&
                    scene_write_picture(&scene, step.half_width, "nbody.png");
    if (is_saved) puts("Wrote nbody.csv and nbody.png");
    scene_free(&scene);
    return is_saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
