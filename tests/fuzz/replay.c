/* Passes each file named to a fuzz target, in a build without libFuzzer. */
#include <sys/stat.h>

#include "fuzz.h"

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        printf("%s\n", paths[i]);
        fflush(stdout);
        struct stat status;
        FILE *file = fopen(paths[i], "rb");
        EXPECT(file && fstat(fileno(file), &status) == 0);
        size_t size = (size_t)status.st_size;
        uint8_t *data = malloc(size);
        EXPECT(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return count > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
