/* What the timed hosts share. Each prints the milliseconds from opening its device to having its
 * first result, which it saves, and then the median of a launch and the wait for it. */
#ifndef KDSL_BENCH_CONTENDER_H
#define KDSL_BENCH_CONTENDER_H

#include <stdio.h>

#include "bench.h"

enum { MOST_ARRAYS = 8, MOST_LAUNCHES = 2000 };

static inline void print_times(double first_seconds, void (*launch_and_wait)(void), double budget) {
    static double seconds[MOST_LAUNCHES];
    size_t count = 0;
    for (double now = bench_seconds(), end = now + budget; now < end && count < MOST_LAUNCHES;) {
        double start = now;
        launch_and_wait();
        seconds[count++] = (now = bench_seconds()) - start;
    }
    printf("%g %g\n", 1e3 * first_seconds, count ? 1e3 * bench_median(seconds, count) : 0);
}

#endif
