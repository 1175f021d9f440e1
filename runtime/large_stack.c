/* A vendor's compiler recurses as deeply as the source nests, and the caller's stack may be small.
 */
#include <stdlib.h>
#include <string.h>

#include "backend.h"

enum { STACK_SIZE = 64 << 20 };

typedef struct {
    kdsl_status (*work)(void *data);
    void *data;
    kdsl_status status;
    char *message;
} Errand;

static void *run(void *argument) {
    Errand *errand = argument;
    if ((errand->status = errand->work(errand->data))) errand->message = strdup(kdsl_message());
    return NULL;
}

kdsl_status on_large_stack(kdsl_status work(void *data), void *data) {
    Errand errand = {work, data};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool has_started = pthread_create(&thread, &attributes, run, &errand) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_started) return out_of_memory();

    int cancellation; /* would leave the thread with our stack's addresses */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancellation, NULL);
    if (!errand.status) return KDSL_OK;
    kdsl_status status =
        errand.message ? fail(errand.status, "%s", errand.message) : out_of_memory();
    free(errand.message);
    return status;
}
