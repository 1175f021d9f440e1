/* Waits for a queue, and reports the checks that its kernels have failed.
 *
 * A record names a site but not a kernel, so each variant in flight has a record of its own. On
 * CUDA those of live launches are read at every wait, since a graph can replay one without our
 * knowing.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"

static kdsl_status add_watch(kdsl_queue *queue, Watch **end) {
    Watch *watch = calloc(1, sizeof *watch);
    if (!watch) return out_of_memory();
    kdsl_status status = kdsl_buffer_create(queue->device, KDSL_STRUCT,
                                            KDSL_SHAPE(sizeof(kdsl_fault_record)), &watch->record);
    if (!status) status = kdsl_zero(queue, watch->record);
    if (status)
        watches_destroy(watch);
    else
        *end = watch;
    return status;
}

static kdsl_status find_watch(kdsl_queue *queue, kdsl_kernel *kernel, const kdsl_variant *variant,
                              Watch **watch) {
    /* Those in use come first, in the order of their first launch. */
    Watch **link = &queue->watches;
    for (; *link && (*link)->kernel; link = &(*link)->next)
        if ((*link)->kernel == kernel && (*link)->variant == variant) break;
    if (!*link) TRY(add_watch(queue, link));
    *watch = *link;
    if (!(*watch)->kernel) kernel_retain(kernel);
    (*watch)->kernel = kernel;
    (*watch)->variant = variant;
    (*watch)->launches++;
    return KDSL_OK;
}

kdsl_status watch_begin(kdsl_queue *queue, kdsl_kernel *kernel, const kdsl_variant *variant,
                        Watch **watch) {
    pthread_mutex_lock(&queue->watch_lock);
    kdsl_status status = find_watch(queue, kernel, variant, watch);
    pthread_mutex_unlock(&queue->watch_lock);
    return status;
}

void watch_end(kdsl_queue *queue, Watch *watch) {
    pthread_mutex_lock(&queue->watch_lock);
    watch->launches--;
    pthread_mutex_unlock(&queue->watch_lock);
}

void watches_destroy(Watch *first) {
    for (Watch *next; first; first = next) {
        next = first->next;
        kdsl_buffer_free(first->record);
        if (first->kernel) kernel_release(first->kernel);
        free(first);
    }
}

/* ---- Reporting ---- */

static bool skip(const char **text, const char *word) {
    if (strncmp(*text, word, strlen(word)) != 0) return false;
    *text += strlen(word);
    return true;
}

static kdsl_status report(const Watch *watch) {
    const kdsl_fault_record *record = &watch->seen;
    const char *kernel = watch->kernel->descriptor->name;
    if (record->site > watch->variant->fault_site_count)
        return fail(KDSL_ERROR_FAULT, "kernel '%s' has overwritten its fault record", kernel);
    const kdsl_fault_site *site = &watch->variant->fault_sites[record->site - 1];
    Phrase message = {""};
    for (const char *rest = site->message; *rest;) {
        if (skip(&rest, "{value}"))
            append(&message, "%" PRId64, record->value);
        else if (skip(&rest, "{unsigned}"))
            append(&message, "%" PRIu64, (uint64_t)record->value);
        else if (skip(&rest, "{bound}"))
            append(&message, "%" PRId64, record->bound);
        else
            append(&message, "%c", *rest++);
    }
    return fail(KDSL_ERROR_FAULT, "%s:%u:%u: error: %s (in kernel '%s')", site->file, site->line,
                site->column, message.text, kernel);
}

/* Moves the watches that no launch can write to any more behind the others, as spares. */
static void retire_watches(kdsl_queue *queue) {
    Watch **link = &queue->watches, *spares = NULL;
    while (*link) {
        Watch *watch = *link;
        if (watch->launches) {
            link = &watch->next;
            continue;
        }
        if (watch->kernel) kernel_release(watch->kernel);
        watch->kernel = NULL;
        *link = watch->next;
        watch->next = spares;
        spares = watch;
    }
    *link = spares;
}

kdsl_status wait_and_inspect(kdsl_queue *queue) {
    kdsl_status status = KDSL_OK;
    bool has_graphs = queue->device->hardware.info.target == KDSL_TARGET_CUDA;
    for (Watch *watch = queue->watches; !status && watch && watch->kernel; watch = watch->next) {
        if (atomic_exchange(&watch->has_run, false) || has_graphs || watch->seen.site)
            status = kdsl_read_async(queue, watch->record, 0, &watch->seen, sizeof watch->seen);
        if (status) watch->has_run = true;
    }
    TRY(ON(queue->device, queue_wait, queue->native));
    TRY(status);

    const Watch *first = NULL;
    for (Watch *watch = queue->watches; watch && watch->kernel; watch = watch->next) {
        if (!watch->seen.site) continue;
        TRY(kdsl_zero(queue, watch->record));
        if (!first) first = watch;
    }
    if (first) status = report(first);
    retire_watches(queue);
    return status;
}

kdsl_status kdsl_queue_wait(kdsl_queue *queue) {
    REQUIRE(queue);
    pthread_mutex_lock(&queue->watch_lock);
    kdsl_status status = wait_and_inspect(queue);
    pthread_mutex_unlock(&queue->watch_lock);
    return status;
}
