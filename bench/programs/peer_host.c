/* Runs a peer, without KDSL.
 * Usage: peer_host SECONDS cuda|opencl DEVICE SOURCE COLUMNS ROWS BLOCK ARRAY.npy... COUNT... */
#include "peer_host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static Bytes read_file(const char *path) {
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status)) bench_fail("cannot open %s", path);
    Bytes bytes = {bench_allocate((size_t)status.st_size + 1, 1), (size_t)status.st_size};
    if (fread(bytes.data, 1, bytes.size, file) != bytes.size) bench_fail("cannot read %s", path);
    fclose(file);
    return bytes;
}

static Bytes after_header(Bytes npy) {
    size_t length = (size_t)((char *)memchr(npy.data + 10, '\n', npy.size - 10) + 1 - npy.data);
    return (Bytes){npy.data + length, npy.size - length};
}

int main(int count, char **arguments) {
    if (count < 9 || count > 8 + MOST_ARRAYS) return 2;
    const Driver *driver = strcmp(arguments[2], "cuda") ? &opencl_driver : &cuda_driver;
    static Job job;
    job.device = arguments[3];
    job.source = read_file(arguments[4]).data;
    job.block = strtoul(arguments[7], NULL, 10);
    job.grid[0] = (strtoul(arguments[5], NULL, 10) + job.block - 1) / job.block;
    job.grid[1] = strtoul(arguments[6], NULL, 10);
    Bytes output = {0};
    for (int k = 8; k < count; k++)
        if (strstr(arguments[k], ".npy"))
            job.arrays[job.array_count++] = after_header(output = read_file(arguments[k]));
        else
            job.counts[job.count_count++] = (int)strtol(arguments[k], NULL, 10);

    double start = bench_seconds();
    driver->prepare(&job);
    driver->launch_and_wait();
    driver->fetch(job.arrays[job.array_count - 1]);
    print_times(bench_seconds() - start, driver->launch_and_wait, strtod(arguments[1], NULL));

    FILE *file = fopen("result.npy", "wb");
    if (!file || !fwrite(output.data, output.size, 1, file) || fclose(file))
        bench_fail("cannot write result.npy");
    return 0;
}
