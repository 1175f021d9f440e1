/* Takes each file through the whole library, on a thread with a stack of 512 KB.
 *
 * With --run first, its kernel `k` is also built and launched with x = 1 and n = 3,
 * and the first value of its result is printed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kdsl.h"

enum { STACK_SIZE = 512 << 10, BOTH_TARGETS = 1 << KDSL_TARGET_CUDA | 1 << KDSL_TARGET_OPENCL };

static void require(kdsl_status status) {
    if (!status) return;
    fprintf(stderr, "%s\n", kdsl_message());
    _Exit(status == KDSL_ERROR_SOURCE ? EXIT_FAILURE : 3);
}

static void translate(kdsl_program *program) {
    kdsl_names instances;
    const kdsl_kernel_descriptor *kernel;
    require(kdsl_program_check(program));
    require(kdsl_program_list(program, KDSL_LIST_INSTANCES, &instances));
    for (size_t i = 0; i < instances.count; i++)
        require(kdsl_program_describe(program, instances.items[i], BOTH_TARGETS, &kernel));
}

static void run(kdsl_queue *queue, kdsl_program *program) {
    kdsl_device *device = kdsl_queue_device(queue);
    kdsl_module *module;
    kdsl_call *call;
    float x = 1;
    int n = 3;
    const kdsl_value values[] = {{.name = "x", .type = kdsl_number_type(KDSL_FLOAT), .data = &x},
                                 {.name = "n", .type = kdsl_number_type(KDSL_INT), .data = &n}};
    size_t count;
    require(kdsl_module_from_program(device, program, &module));
    require(kdsl_call_kernel(queue, module, "k", values, 2, &call));
    require(kdsl_call_run(call, NULL));
    printf("%.9g\n", *(const float *)kdsl_call_results(call, &count)->data);
    kdsl_call_free(call);
    kdsl_module_free(module);
}

static void *work(void *arguments) {
    char **path = arguments;
    kdsl_device *device = NULL;
    kdsl_queue *queue = NULL;
    if (strcmp(*path, "--run") == 0) {
        require(kdsl_device_open(NULL, &device));
        require(kdsl_queue_create(device, &queue));
        path++;
    }
    for (; *path; path++) {
        kdsl_program *program;
        require(kdsl_program_from_file(*path, NULL, &program));
        if (queue)
            run(queue, program);
        else
            translate(program);
        kdsl_program_free(program);
    }
    kdsl_queue_free(queue);
    kdsl_device_free(device);
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (count < 2 || pthread_create(&thread, &attributes, work, (void *)(arguments + 1))) return 2;
    return pthread_join(thread, NULL);
}
