/* What the library's tests share. */
#include "support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

kdsl_device *device;
kdsl_queue *queue;

void check_status(kdsl_status status, kdsl_status expected, const char *words, const char *file,
                  int line) {
    if (status == expected && (!words || strstr(kdsl_message(), words))) return;
    print_error("expected status %d \"%s\"\n but got status %d \"%s\"\n", expected,
                words ? words : "", status, status ? kdsl_message() : "");
    _fail(file, line);
}

int open_device(void **state) {
    (void)state;
    assert_ok(kdsl_device_open(NULL, &device));
    assert_ok(kdsl_queue_create(device, &queue));
    return 0;
}

int close_device(void **state) {
    (void)state;
    kdsl_queue_free(queue);
    kdsl_device_free(device);
    queue = NULL;
    device = NULL;
    return 0;
}

bool is_on(const char *configuration) {
    const char *current = getenv("KDSL_TEST_DEVICE");
    return current && strcmp(current, configuration) == 0;
}

kdsl_buffer *counting(int first, int64_t count) {
    int *numbers = calloc(count + 1, sizeof(int));
    for (int i = 0; i < count; i++) numbers[i] = first + i;
    kdsl_buffer *buffer;
    assert_ok(kdsl_buffer_create(device, KDSL_INT, KDSL_SHAPE(count), &buffer));
    assert_ok(kdsl_write(queue, buffer, 0, numbers, count * sizeof(int)));
    free(numbers);
    return buffer;
}

int int_at(const kdsl_buffer *buffer, size_t index) {
    int number;
    assert_ok(kdsl_read(queue, buffer, index * sizeof number, &number, sizeof number));
    return number;
}

Folder make_folder(void) {
    static const char ending[] = "-scratch-XXXXXX";
    Folder folder;
    size_t room = sizeof folder.path - sizeof ending;
    ssize_t length = readlink("/proc/self/exe", folder.path, room);
    assert_in_range(length, 1, room - 1);
    memcpy(folder.path + length, ending, sizeof ending);
    assert_non_null(mkdtemp(folder.path));
    return folder;
}

static int remove_item(const char *path, const struct stat *file, int type, struct FTW *place) {
    (void)file, (void)type, (void)place;
    return remove(path);
}

void remove_folder(const Folder *folder) {
    assert_int_equal(nftw(folder->path, remove_item, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void write_file(const Folder *folder, const char *name, const char *text, char *path) {
    snprintf(path, PATH_MAX, "%s/%s", folder->path, name);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}
