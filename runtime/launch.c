/* Launches: chooses a variant for the arguments, lays them out as its entry takes them, and runs.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"

enum { MAX_BLOCKS = INT32_MAX, WIDE_ALIGNMENT = 16 };

/* One allocation, with the arrays below behind it. */
struct kdsl_launch {
    kdsl_queue *queue;
    kdsl_kernel *kernel;
    const kdsl_variant *variant;
    Code *code;
    uint64_t number;
    uint32_t blocks, argument_count;
    Watch *watch;
    kdsl_buffer *scratch;
    kdsl_buffer **buffers; /* for each parameter, or null */
    void **arguments;      /* the address of each argument of the entry */
    size_t *sizes;
    int64_t *extents;
    unsigned char *values;
    void *no_record;
    bool owns; /* its queue, kernel and buffers, which kdsl_run has no need to */
};

/* ---- Choosing a variant ---- */

static bool is_array(const Binding *binding, uint32_t i) {
    return binding->kernel->parameters[i].role != KDSL_BY_VALUE;
}

static bool all_aligned(const Binding *binding) {
    for (uint32_t i = 0; i < binding->kernel->parameter_count; i++)
        if (is_array(binding, i) && binding->arguments[i].buffer->place.start % WIDE_ALIGNMENT)
            return false;
    return true;
}

/* With `may_coincide`, arrays can share memory as long as the driver knows it by one handle. */
static bool all_disjoint(const Binding *binding, bool may_coincide) {
    const kdsl_kernel_descriptor *kernel = binding->kernel;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (!is_array(binding, i) || kernel->parameters[i].role == KDSL_INPUT) continue;
        for (uint32_t k = 0; k < kernel->parameter_count; k++) {
            const kdsl_buffer *a = binding->arguments[i].buffer, *b = binding->arguments[k].buffer;
            if (k != i && is_array(binding, k) && buffers_overlap(a, b) &&
                !(may_coincide && a->memory == b->memory))
                return false;
        }
    }
    return true;
}

static bool suits_arguments(const kdsl_variant *variant, const Binding *binding) {
    if ((variant->needs & KDSL_NEEDS_ALIGNED) && !all_aligned(binding)) return false;
    if ((variant->needs & KDSL_NEEDS_DISJOINT) && !all_disjoint(binding, false)) return false;
    for (uint32_t i = 0; i < variant->condition_count; i++) {
        int64_t holds;
        if (!formula_evaluate(&variant->conditions[i], binding, &holds) || !holds) return false;
    }
    return true;
}

static kdsl_status count_blocks(const kdsl_kernel_descriptor *kernel, const kdsl_variant *variant,
                                int64_t items, uint32_t *blocks) {
    int64_t needed = (items + variant->items_per_block - 1) / variant->items_per_block;
    if (variant->max_blocks && needed > variant->max_blocks) needed = variant->max_blocks;
    *blocks = (uint32_t)needed;
    if (needed <= MAX_BLOCKS) return KDSL_OK;
    return fail(KDSL_ERROR_LIMIT,
                "%s:%u: error: kernel '%s' needs %" PRId64 " groups, but the limit is %d",
                kernel->file, kernel->line, kernel->name, needed, MAX_BLOCKS);
}

static kdsl_status choose_variant(kdsl_launch *launch, const Binding *binding) {
    const kdsl_kernel_descriptor *kernel = launch->kernel->descriptor;
    const Hardware *device = &launch->queue->device->hardware;
    int64_t items;
    TRY(count_items(binding, &items));
    if (device->may_copy_views && !all_disjoint(binding, true))
        return fail(KDSL_ERROR_LIMIT,
                    "kernel '%s' writes to views that overlap in part, which %s leaves undefined",
                    kernel->name, device->info.driver);
    kdsl_status refusal = KDSL_OK;
    for (uint32_t i = 0; i < kernel->variant_count; i++) {
        const kdsl_variant *variant = launch->variant = &kernel->variants[i];
        if (!suits_device(variant, device) || !suits_arguments(variant, binding)) continue;
        refusal = launch->kernel->code[i] ? KDSL_OK : variant_fits(device, kernel, variant);
        if (!refusal) refusal = count_blocks(kernel, variant, items, &launch->blocks);
        if (!refusal) return KDSL_OK;
    }
    if (launch->kernel->is_partial) {
        TRY(kernel_twin(launch->kernel, &launch->kernel));
        return choose_variant(launch, binding);
    }
    if (refusal) return refusal;
    return fail(KDSL_ERROR_UNAVAILABLE, "kernel '%s' was not compiled for the target %s",
                kernel->name, device->backend->name);
}

/* ---- Preparing ---- */

static size_t padded(size_t size) {
    return size + (-size & 7);
}

static kdsl_launch *allocate_launch(kdsl_queue *queue, kdsl_kernel *kernel) {
    const kdsl_kernel_descriptor *descriptor = kernel->descriptor;
    size_t parameters = descriptor->parameter_count, extents = descriptor->extent_count;
    size_t slots = parameters + extents + 2, value_size = 0;
    for (size_t i = 0; i < parameters; i++)
        if (descriptor->parameters[i].role == KDSL_BY_VALUE)
            value_size += padded(descriptor->parameters[i].type->size);

    kdsl_launch *launch = malloc(sizeof *launch + extents * sizeof(int64_t) + value_size +
                                 (parameters + slots) * sizeof(void *) + slots * sizeof(size_t));
    if (!launch) return NULL;
    *launch = (kdsl_launch){queue, kernel, .extents = (int64_t *)(launch + 1)};
    launch->values = (unsigned char *)(launch->extents + extents);
    launch->buffers = memset(launch->values + value_size, 0, parameters * sizeof(void *));
    launch->arguments = (void **)(launch->buffers + parameters);
    launch->sizes = (size_t *)(launch->arguments + slots);
    return launch;
}

static void pass(kdsl_launch *launch, void *address, size_t size) {
    launch->arguments[launch->argument_count] = address;
    launch->sizes[launch->argument_count++] = size;
}

static void pass_buffer(kdsl_launch *launch, kdsl_buffer *buffer) {
    pass(launch, buffer ? &buffer->memory : &launch->no_record, sizeof(void *));
}

static kdsl_status pass_parameters(kdsl_launch *launch, const Binding *binding) {
    unsigned char *value = launch->values;
    for (uint32_t i = 0; i < binding->kernel->parameter_count; i++) {
        const kdsl_argument *argument = &binding->arguments[i];
        if (is_array(binding, i)) {
            TRY(require_same_device(launch->queue->device, argument->buffer->device, "a buffer"));
            pass_buffer(launch, launch->buffers[i] = argument->buffer);
        } else {
            pass(launch, memcpy(value, argument->value, argument->size), argument->size);
            value += padded(argument->size);
        }
    }
    for (uint32_t i = 0; i < binding->kernel->extent_count; i++)
        pass(launch, &launch->extents[i], sizeof(int64_t));
    return KDSL_OK;
}

static kdsl_status grow_scratch(kdsl_device *device, size_t size, kdsl_buffer **scratch) {
    if (*scratch && (*scratch)->info.size >= size) return KDSL_OK;
    kdsl_buffer_free(*scratch);
    return kdsl_buffer_create(device, KDSL_UCHAR, KDSL_SHAPE((int64_t)size), scratch);
}

/* A graph may replay a launch on any stream, so it needs scratch of its own. */
static kdsl_status find_scratch(kdsl_launch *launch, bool may_be_captured) {
    kdsl_queue *queue = launch->queue;
    size_t size = (size_t)launch->blocks * launch->variant->scratch_per_block;
    if (may_be_captured) return grow_scratch(queue->device, size, &launch->scratch);
    pthread_mutex_lock(&queue->scratch_lock);
    kdsl_status status = grow_scratch(queue->device, size, &queue->scratch);
    if (!status) launch->scratch = RETAIN(queue->scratch);
    pthread_mutex_unlock(&queue->scratch_lock);
    return status;
}

static kdsl_status fill_launch(kdsl_launch *launch, const kdsl_argument *arguments, size_t count,
                               bool may_be_captured) {
    Binding binding = {launch->kernel->descriptor, arguments, launch->extents};
    TRY(require_same_device(launch->queue->device, launch->kernel->device, "the kernel"));
    TRY(bind_arguments(&binding, count, false));
    TRY(pass_parameters(launch, &binding));
    TRY(choose_variant(launch, &binding));
    TRY(kernel_code(launch->kernel, launch->variant, &launch->code));
    if (launch->variant->fault_site_count)
        TRY(watch_begin(launch->queue, launch->kernel, launch->variant, &launch->watch));
    pass_buffer(launch, launch->watch ? launch->watch->record : NULL);
    if (launch->variant->finish_entry) {
        TRY(find_scratch(launch, may_be_captured));
        pass_buffer(launch, launch->scratch);
    }
    return KDSL_OK;
}

static kdsl_status prepare(kdsl_queue *queue, kdsl_kernel *kernel, const kdsl_argument *arguments,
                           size_t count, bool may_be_captured, kdsl_launch **launch) {
    if (!queue || !kernel || (count && !arguments))
        return fail(KDSL_ERROR_ARGUMENT, "the %s of a launch is null",
                    !queue    ? "queue"
                    : !kernel ? "kernel"
                              : "list of arguments");
    if (!(*launch = allocate_launch(queue, kernel))) return out_of_memory();
    kdsl_status status = fill_launch(*launch, arguments, count, may_be_captured);
    if (status) {
        kdsl_launch_free(*launch);
        *launch = NULL;
    }
    return status;
}

kdsl_status kdsl_private_launch_prepare(kdsl_queue *queue, kdsl_kernel *kernel,
                                        const kdsl_argument *arguments, size_t count,
                                        bool may_be_captured, kdsl_launch **launch) {
    TRY(prepare(queue, kernel, arguments, count, may_be_captured, launch));
    (void)RETAIN(queue);
    kernel_retain(kernel);
    for (uint32_t i = 0; i < kernel->descriptor->parameter_count; i++)
        if ((*launch)->buffers[i]) (void)RETAIN((*launch)->buffers[i]);
    (*launch)->owns = true;
    return KDSL_OK;
}

kdsl_status kdsl_launch_prepare(kdsl_queue *queue, kdsl_kernel *kernel,
                                const kdsl_argument *arguments, size_t count,
                                kdsl_launch **launch) {
    CLEAR_RESULT(launch);
    TRY(kdsl_private_launch_prepare(queue, kernel, arguments, count, true, launch));
    (*launch)->number = ++queue->device->launches_prepared;
    return KDSL_OK;
}

const kdsl_variant *kdsl_launch_variant(const kdsl_launch *launch) {
    return launch ? launch->variant : NULL;
}

void kdsl_launch_free(kdsl_launch *launch) {
    if (!launch) return;
    kdsl_buffer_free(launch->scratch);
    if (launch->watch) watch_end(launch->queue, launch->watch);
    if (launch->owns) {
        for (uint32_t i = 0; i < launch->kernel->descriptor->parameter_count; i++)
            kdsl_buffer_free(launch->buffers[i]);
        kernel_release(launch->kernel);
        kdsl_queue_free(launch->queue);
    }
    free(launch);
}

/* ---- Running ---- */

static kdsl_status dispatch(kdsl_launch *launch, bool finish, void **start, void **end) {
    const kdsl_variant *variant = launch->variant;
    uint32_t threads = finish ? variant->finish_block_size : variant->block_size;
    Dispatch run = {.code = launch->code,
                    .function = finish ? launch->code->finish : launch->code->entry,
                    .blocks = finish ? 1 : launch->blocks,
                    .block_size = variant->needs & KDSL_NEEDS_SERIAL ? 1 : threads,
                    .launch = launch->number,
                    .argument_count = launch->argument_count,
                    .arguments = launch->arguments,
                    .sizes = launch->sizes,
                    .start = start,
                    .end = end};
    return run.blocks ? ON(launch->queue->device, dispatch, launch->queue->native, &run) : KDSL_OK;
}

static kdsl_status dispatch_steps(kdsl_launch *launch, void **start, void **end) {
    if (!launch->scratch) return dispatch(launch, false, start, end);
    /* No other thread's launch may use the scratch between the two steps. */
    pthread_mutex_lock(&launch->queue->scratch_lock);
    kdsl_status status = dispatch(launch, false, start, NULL);
    if (!status) status = dispatch(launch, true, launch->blocks ? NULL : start, end);
    pthread_mutex_unlock(&launch->queue->scratch_lock);
    return status;
}

static kdsl_status enqueue(kdsl_launch *launch, void **start, void **end) {
    kdsl_status status = dispatch_steps(launch, start, end);
    if (launch->watch) launch->watch->has_run = true;
    return status;
}

kdsl_status kdsl_launch_enqueue(kdsl_launch *launch) {
    REQUIRE(launch);
    return enqueue(launch, NULL, NULL);
}

/* No other thread's wait may come between the two and take this launch's fault. */
static kdsl_status enqueue_and_wait(kdsl_launch *launch, void **start, void **end) {
    pthread_mutex_lock(&launch->queue->watch_lock);
    kdsl_status status = enqueue(launch, start, end);
    if (!status) status = wait_and_inspect(launch->queue);
    pthread_mutex_unlock(&launch->queue->watch_lock);
    return status;
}

kdsl_status kdsl_private_launch_checked(kdsl_launch *launch) {
    return launch->watch ? enqueue_and_wait(launch, NULL, NULL) : enqueue(launch, NULL, NULL);
}

kdsl_status kdsl_launch_time(kdsl_launch *launch, double *milliseconds) {
    REQUIRE(launch);
    REQUIRE(milliseconds);
    kdsl_device *device = launch->queue->device;
    void *start = NULL, *end = NULL;
    *milliseconds = 0;
    kdsl_status status = enqueue_and_wait(launch, &start, &end);
    if (!status && end) status = ON(device, event_elapsed, start, end, milliseconds);
    ON(device, event_release, start);
    ON(device, event_release, end);
    return status;
}

kdsl_status kdsl_run(kdsl_queue *queue, kdsl_kernel *kernel, const kdsl_argument *arguments,
                     size_t count) {
    kdsl_launch *launch = NULL;
    TRY(prepare(queue, kernel, arguments, count, false, &launch));
    kdsl_status status = enqueue(launch, NULL, NULL);
    kdsl_launch_free(launch);
    return status;
}
