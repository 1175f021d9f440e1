/* Runs a peer, without KDSL.
 * Usage: peer_host SECONDS|once cuda|opencl DEVICE SOURCE COLUMNS ROWS BLOCK ARRAY.npy... COUNT...
 */
#include "peer_host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { HEADER_ROOM = 256 };

/* Past `most` bytes, the file is taken to be zeros. */
static Bytes read_file(const char *path, size_t most) {
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status)) bench_fail("cannot open %s", path);
    Bytes bytes = {bench_allocate((size_t)status.st_size + 1, 1), (size_t)status.st_size};
    size_t wanted = bytes.size < most ? bytes.size : most;
    if (fread(bytes.data, 1, wanted, file) != wanted) bench_fail("cannot read %s", path);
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
    job.is_once = !strcmp(arguments[1], "once");
    job.device = arguments[3];
    job.source = read_file(arguments[4], SIZE_MAX).data;
    job.block = strtoul(arguments[7], NULL, 10);
    job.grid[0] = (strtoul(arguments[5], NULL, 10) + job.block - 1) / job.block;
    job.grid[1] = strtoul(arguments[6], NULL, 10);
    Bytes output = {0};
    for (int k = 8; k < count; k++)
        if (strstr(arguments[k], ".npy")) {
            bool is_input = k + 1 < count && strstr(arguments[k + 1], ".npy");
            output = read_file(arguments[k], is_input || !job.is_once ? SIZE_MAX : HEADER_ROOM);
            job.arrays[job.array_count++] = after_header(output);
        } else {
            job.counts[job.count_count++] = (int)strtol(arguments[k], NULL, 10);
        }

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
