/* A hand-written host for a peer, over one driver's own calls. */
#ifndef KDSL_BENCH_PEER_HOST_H
#define KDSL_BENCH_PEER_HOST_H

#include "contender.h"

typedef struct {
    char *data;
    size_t size;
} Bytes;

typedef struct {
    const char *device, *source;
    bool is_once; /* from file to file, so a CPU can work on the arrays where they are */
    size_t grid[2], block;
    Bytes arrays[MOST_ARRAYS]; /* the last is the output */
    int counts[MOST_ARRAYS];
    unsigned array_count, count_count;
} Job;

typedef struct {
    void (*prepare)(Job *job); /* opens the device, builds, and uploads */
    void (*launch_and_wait)(void);
    void (*fetch)(Bytes output);
} Driver;

extern const Driver cuda_driver, opencl_driver;

static inline void check(int error) {
    if (error) bench_fail("the peer's driver gave error %d", error);
}

#endif
