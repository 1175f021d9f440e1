/* What the library's tests share: cmocka, the device under test, and assertions about statuses. */
#ifndef KDSL_TESTS_SUPPORT_H
#define KDSL_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kdsl.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* A list and its length, as two arguments. */
#define LIST(type, ...) (type[]){__VA_ARGS__}, LENGTH(((type[]){__VA_ARGS__}))
#define ARGUMENTS(...) LIST(kdsl_argument, __VA_ARGS__)

#ifndef TRY /* tests that reach inside the library have its own */
#define TRY(call)                   \
    do {                            \
        kdsl_status tried = (call); \
        if (tried) return tried;    \
    } while (0)
#endif

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) check_status(call, KDSL_OK, NULL, __FILE__, __LINE__)
#define assert_refused(call, error, words) \
    check_status(call, KDSL_ERROR_##error, words, __FILE__, __LINE__)

void check_status(kdsl_status status, kdsl_status expected, const char *words, const char *file,
                  int line);

/* The default device and a queue on it, between these two group fixtures. */
extern kdsl_device *device;
extern kdsl_queue *queue;
int open_device(void **state);
int close_device(void **state);

/* Whether the tests were started on this device configuration: "pocl", "shim", ... */
bool is_on(const char *configuration);

/* A buffer of `count` ints that hold first, first + 1, ... */
kdsl_buffer *counting(int first, int64_t count);
int int_at(const kdsl_buffer *buffer, size_t index);

/* A new folder, and its removal with all it holds. It is beside the test program, so one that a
 * failure leaves behind is in the build folder, wherever the test was started. */
typedef struct {
    char path[1024];
} Folder;

Folder make_folder(void);
void remove_folder(const Folder *folder);

/* `path` receives the file's, and has room for PATH_MAX bytes. */
void write_file(const Folder *folder, const char *name, const char *text, char *path);

#endif
