/* Stand-ins for the process and the files around the command's parts. */
#include "command.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/mman.h>

/* Through a pipe, a .npy file's size is not known, and pages are reserved for what it claims. */
enum { MAX_MAPPING = 1 << 24 };

static struct {
    jmp_buf ending;
    void **blocks;
    size_t block_count, capacity;
    const void *file_bytes;
    size_t file_size;
    FILE *open_file;
} process;

bool run_as_command(void (*work)(const char *data, size_t size), const uint8_t *data, size_t size) {
    volatile bool has_returned = false;
    if (!setjmp(process.ending)) {
        work((const char *)data, size);
        has_returned = true;
    }
    if (process.open_file) command_fclose(process.open_file);
    while (process.block_count) free(process.blocks[--process.block_count]);
    set_only_file(NULL, 0);
    return has_returned;
}

void set_only_file(const void *bytes, size_t size) {
    process.file_bytes = bytes;
    process.file_size = size;
}

FILE *nowhere(void) {
    static FILE *stream;
    if (!stream) stream = fopencookie(NULL, "w", (cookie_io_functions_t){0});
    return stream;
}

void command_exit(int status) {
    EXPECT(status == 1 || status == 2);
    longjmp(process.ending, 1);
}

void *command_calloc(size_t count, size_t size) {
    if (process.block_count == process.capacity) {
        process.capacity = 2 * process.capacity + 64;
        void **larger = realloc((void *)process.blocks, process.capacity * sizeof *larger);
        EXPECT(larger);
        process.blocks = larger;
    }
    return process.blocks[process.block_count++] = calloc(count, size);
}

void *command_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    (void)address, (void)protection, (void)flags, (void)file, (void)offset;
    return size > MAX_MAPPING ? MAP_FAILED : command_calloc(size, 1);
}

FILE *command_fopen(const char *path, const char *mode) {
    if (command_access(path, 0) != 0) return NULL;
    return process.open_file = fmemopen((void *)process.file_bytes, process.file_size, mode);
}

int command_fclose(FILE *file) {
    if (file == process.open_file) process.open_file = NULL;
    return fclose(file);
}

int command_access(const char *path, int mode) {
    (void)path, (void)mode;
    errno = ENOENT;
    return process.file_bytes ? 0 : -1;
}
