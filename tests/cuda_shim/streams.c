/* The stand-in driver's streams, events and graphs.
 *
 * Work is put off until something waits for it, so a missing synchronisation gives wrong data. */
#include <time.h>

#include "driver.h"

enum { QUEUE_LENGTH = 64, EVENT_DISABLE_TIMING = 2, LAST_BUILT_IN_STREAM = 2 };

typedef struct {
    Work *first, *last;
    int users; /* its graph, and each instantiation */
    bool spoilt;
} Recording;

typedef struct {
    Handle handle;
    Recording *recording;
} Stream, Graph;

typedef struct {
    Handle handle;
    bool timed, captured;
    enum { UNRECORDED, WAITING, REACHED } state;
    double milliseconds;
} Event;

static Work queue[QUEUE_LENGTH];
static int queued;
static _Thread_local Recording *thread_recording;

/* ---- The queue ---- */

static void perform(const Work *work) {
    if (!work->context->error) work->context->error = work->perform(work);
}

int finish_work(void) {
    for (int i = 0; i < queued; i++) perform(&queue[i]);
    queued = 0;
    return current_context() ? current_context()->error : SUCCESS;
}

bool is_waiting(const __shim_kernel *kernel) {
    for (int i = 0; i < queued; i++)
        if (queue[i].perform == run_grid && queue[i].kernel == kernel) return true;
    return false;
}

Work *add_work(CUstream stream, int (*action)(const Work *work)) {
    Work *work;
    if (is_capturing(stream)) {
        Recording *recording = ((Stream *)stream)->recording;
        work = calloc(1, sizeof *work);
        if (!work) return NULL;
        *(recording->last ? &recording->last->next : &recording->first) = work;
        recording->last = work;
    } else {
        if (queued == QUEUE_LENGTH) finish_work();
        work = &queue[queued++];
    }
    work->perform = action;
    work->context = current_context();
    return work;
}

/* ---- Streams ---- */

static bool is_built_in(CUstream stream) {
    return (uintptr_t)stream <= LAST_BUILT_IN_STREAM;
}

bool is_stream(CUstream stream) {
    return is_built_in(stream) || is_current(stream, SHIM_STREAM);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(flags <= KDSL_CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *stream = shim_create(SHIM_STREAM, sizeof(Stream), current_context());
    return *stream ? SUCCESS : OUT_OF_MEMORY;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    CALL(NEEDS_INIT);
    REQUIRE(is_built_in(stream) || shim_is_live(stream, SHIM_STREAM), INVALID_HANDLE);
    *context = is_built_in(stream) ? current_context() : ((Handle *)stream)->context;
    return *context ? SUCCESS : INVALID_CONTEXT;
}

CUresult cuStreamSynchronize(CUstream stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(is_stream(stream), INVALID_HANDLE);
    if (is_capturing(stream)) ((Stream *)stream)->recording->spoilt = true;
    REQUIRE(!is_capturing(stream), STREAM_CAPTURE_UNSUPPORTED);
    return finish_work();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(is_stream(stream) && shim_is_live(event, SHIM_EVENT), INVALID_HANDLE);
    REQUIRE(flags == 0, INVALID_VALUE);
    return SUCCESS; /* the one queue keeps every order */
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(is_current(stream, SHIM_STREAM), INVALID_HANDLE);
    REQUIRE(!is_capturing(stream), ILLEGAL_STATE);
    shim_destroy(stream);
    return SUCCESS;
}

/* ---- Events ---- */

CUresult cuEventCreate(CUevent *created, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    Event *event = *created = shim_create(SHIM_EVENT, sizeof *event, current_context());
    if (!event) return OUT_OF_MEMORY;
    event->timed = !(flags & EVENT_DISABLE_TIMING);
    return SUCCESS;
}

static int reach_event(const Work *work) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    Event *event = work->to;
    event->milliseconds = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
    event->state = REACHED;
    return SUCCESS;
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(is_current(handle, SHIM_EVENT) && is_stream(stream), INVALID_HANDLE);
    Event *event = handle;
    event->captured = is_capturing(stream);
    if (event->captured) return SUCCESS;
    add_work(stream, reach_event)->to = event;
    event->state = WAITING;
    return SUCCESS;
}

CUresult cuEventSynchronize(CUevent handle) {
    CALL(NEEDS_INIT);
    const Event *event = handle;
    REQUIRE(shim_is_live(event, SHIM_EVENT) && event->handle.context, INVALID_HANDLE);
    REQUIRE(!event->captured, INVALID_VALUE);
    finish_work();
    return event->handle.context->error;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent first, CUevent second) {
    CALL(NEEDS_INIT);
    const Event *start = first, *end = second;
    REQUIRE(shim_is_live(start, SHIM_EVENT) && shim_is_live(end, SHIM_EVENT), INVALID_HANDLE);
    REQUIRE(start->timed && end->timed && start->state && end->state, INVALID_HANDLE);
    REQUIRE(start->handle.context == end->handle.context, INVALID_HANDLE);
    if (start->state == WAITING || end->state == WAITING) return NOT_READY;
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(is_current(event, SHIM_EVENT), INVALID_HANDLE);
    finish_work();
    shim_destroy(event);
    return SUCCESS;
}

/* ---- Graphs ---- */

bool is_capturing(CUstream stream) {
    return !is_built_in(stream) && ((Stream *)stream)->recording;
}

bool spoil_capture(void) {
    if (thread_recording) thread_recording->spoilt = true;
    return thread_recording != NULL;
}

static void free_if_unused(Recording *recording) {
    if (recording->users > 0) return;
    for (Work *work = recording->first, *next; work; work = next) {
        next = work->next;
        free(work);
    }
    free(recording);
}

static int create_graph(void **created, Recording *recording) {
    Graph *graph = *created = shim_create(SHIM_GRAPH, sizeof *graph, NULL);
    if (!graph) return OUT_OF_MEMORY;
    graph->recording = recording;
    recording->users++;
    return SUCCESS;
}

static int destroy_graph(Graph *graph) {
    REQUIRE(shim_is_live(graph, SHIM_GRAPH), INVALID_VALUE);
    finish_work();
    graph->recording->users--;
    free_if_unused(graph->recording);
    shim_destroy(graph);
    return SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, int mode) {
    CALL(NEEDS_CONTEXT);
    (void)mode;
    REQUIRE(is_current(stream, SHIM_STREAM), STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!is_capturing(stream) && !thread_recording, ILLEGAL_STATE);
    thread_recording = ((Stream *)stream)->recording = calloc(1, sizeof(Recording));
    return thread_recording ? SUCCESS : OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(is_stream(stream) && is_capturing(stream), ILLEGAL_STATE);
    Recording *recording = ((Stream *)stream)->recording;
    thread_recording = ((Stream *)stream)->recording = *graph = NULL;
    int result = recording->spoilt ? STREAM_CAPTURE_INVALIDATED : create_graph(graph, recording);
    free_if_unused(recording);
    return result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(shim_is_live(graph, SHIM_GRAPH) && flags == 0, INVALID_VALUE);
    return create_graph(executable, ((Graph *)graph)->recording);
}

static int replay(const Work *launch) {
    for (const Work *work = launch->from; work; work = work->next) perform(work);
    return launch->context->error;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(shim_is_live(executable, SHIM_GRAPH), INVALID_VALUE);
    REQUIRE(is_stream(stream) && !is_capturing(stream), INVALID_HANDLE);
    add_work(stream, replay)->from = ((Graph *)executable)->recording->first;
    return SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    CALL(NEEDS_INIT);
    return destroy_graph(executable);
}

CUresult cuGraphDestroy(CUgraph graph) {
    CALL(NEEDS_INIT);
    return destroy_graph(graph);
}
