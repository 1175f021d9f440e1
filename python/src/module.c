/* The extension's handles, errors, devices and programs. */
#include "extension.h"

#include <pthread.h>

/* ---- Errors ---- */

_Thread_local PyThreadState *thread_state;

static bool raise_error(kdsl_status status, const char *text) {
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *errors = message ? PyImport_ImportModule("kdsl._errors") : NULL;
    if (errors) Py_XDECREF(PyObject_CallMethod(errors, "throw", "iO", status, message));
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return false;
}

bool succeeded(kdsl_status status) {
    return status == KDSL_OK || raise_error(status, kdsl_message());
}

bool restore_and_check(kdsl_status status) {
    PyEval_RestoreThread(thread_state);
    return succeeded(status);
}

static bool is_forked;

static void note_fork(void) {
    is_forked = true;
}

/* A driver's threads do not survive a fork, so the child would wait for them for ever. */
static bool may_use_drivers(void) {
    static bool is_watching;
    if (!is_watching) is_watching = pthread_atfork(NULL, NULL, note_fork) == 0;
    return !is_forked ||
           raise_error(KDSL_ERROR_UNAVAILABLE,
                       "devices do not work in a process that was forked after their first use; "
                       "with multiprocessing, use the start method 'spawn'");
}

/* ---- Handles ---- */

static const char *const handle_names[] = {"kdsl.device", "kdsl.queue",  "kdsl.program",
                                           "kdsl.module", "kdsl.buffer", "kdsl.plan",
                                           "kdsl.memory"};

/* Freeing may wait for the device. */
static void free_handle(HandleKind kind, void *handle) {
    PyThreadState *state = PyEval_SaveThread();
    switch (kind) {
    case DEVICE: kdsl_device_free(handle); break;
    case QUEUE: kdsl_queue_free(handle); break;
    case PROGRAM: kdsl_program_free(handle); break;
    case MODULE: kdsl_module_free(handle); break;
    case BUFFER: kdsl_buffer_free(handle); break;
    case PLAN: kdsl_fft_free(handle); break;
    case MEMORY: kdsl_free(handle); break;
    }
    PyEval_RestoreThread(state);
}

static void free_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    HandleKind kind = DEVICE;
    while (handle_names[kind] != name) kind++;
    free_handle(kind, PyCapsule_GetPointer(capsule, name));
}

PyObject *wrap(HandleKind kind, void *handle) {
    PyObject *capsule = PyCapsule_New(handle, handle_names[kind], free_capsule);
    if (!capsule) free_handle(kind, handle);
    return capsule;
}

#define CONVERTER(name, kind)                                                                 \
    int name(PyObject *object, void *handle) {                                                \
        if ((kind) != PROGRAM && !may_use_drivers()) return false;                            \
        return (*(void **)handle = PyCapsule_GetPointer(object, handle_names[kind])) != NULL; \
    }

CONVERTER(to_device, DEVICE)
CONVERTER(to_queue, QUEUE)
CONVERTER(to_module, MODULE)
CONVERTER(to_buffer, BUFFER)
CONVERTER(to_plan, PLAN)
static CONVERTER(to_program, PROGRAM)

    /* ---- Plain data ---- */

    void *pool_allocate(Pool **pool, size_t count, size_t size) {
    Pool *block = calloc(1, sizeof *block + count * size);
    if (!block) return PyErr_NoMemory();
    block->next = *pool;
    *pool = block;
    return block->contents;
}

void pool_free(Pool *pool) {
    for (Pool *next; pool; pool = next) {
        next = pool->next;
        free(pool);
    }
}

const int64_t *read_integers(Pool **pool, PyObject *tuple, uint32_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    int64_t *integers = size < 0 ? NULL : pool_allocate(pool, size, sizeof *integers);
    for (Py_ssize_t i = 0; integers && i < size; i++) {
        integers[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
        if (PyErr_Occurred()) return NULL;
    }
    *count = (uint32_t)size;
    return integers;
}

PyObject *integers_object(const int64_t *integers, uint32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(integers[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static const char *const *read_strings(Pool **pool, PyObject *tuple, size_t *count) {
    *count = PyTuple_Size(tuple);
    const char **strings = pool_allocate(pool, *count, sizeof *strings);
    for (size_t i = 0; strings && i < *count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)i), "y", &strings[i])) return NULL;
    return strings;
}

static PyObject *names_object(kdsl_names names) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)names.count);
    for (size_t i = 0; tuple && i < names.count; i++) {
        PyObject *item =
            PyUnicode_DecodeUTF8(names.items[i], (Py_ssize_t)strlen(names.items[i]), "replace");
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

bool read_options(Pool **pool, PyObject *tuple, kdsl_options *options) {
    PyObject *definitions, *folders;
    int math, fp64, unchecked;
    if (!PyArg_ParseTuple(tuple, "O!O!iip", &PyTuple_Type, &definitions, &PyTuple_Type, &folders,
                          &math, &fp64, &unchecked))
        return false;
    *options = (kdsl_options){.math = math, .fp64 = fp64, .unchecked = unchecked};
    return (options->definitions = read_strings(pool, definitions, &options->definition_count)) &&
           (options->import_folders = read_strings(pool, folders, &options->import_folder_count));
}

/* ---- Devices and queues ---- */

static PyObject *info_object(const kdsl_device_info *info) {
    return Py_BuildValue("sssKN", info->id, info->name, info->driver,
                         (unsigned long long)info->memory_size, PyBool_FromLong(info->has_doubles));
}

static FUNCTION(list_devices) {
    (void)arguments;
    kdsl_device_info *infos;
    size_t count;
    if (!may_use_drivers() || !RELEASING(kdsl_device_list(&infos, &count))) return NULL;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = info_object(&infos[i]);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) != 0) Py_CLEAR(list);
    }
    kdsl_free(infos);
    return list;
}

static FUNCTION(open_device) {
    const char *id;
    kdsl_device *device;
    if (!PyArg_ParseTuple(arguments, "z", &id) || !may_use_drivers() ||
        !RELEASING(kdsl_device_open(id, &device)))
        return NULL;
    PyObject *info = info_object(kdsl_device_describe(device));
    return Py_BuildValue("NN", wrap(DEVICE, device), info);
}

static FUNCTION(open_queue) {
    kdsl_device *device;
    unsigned long long stream;
    kdsl_queue *queue;
    if (!PyArg_ParseTuple(arguments, "O&K", to_device, &device, &stream)) return NULL;
    bool adopts = kdsl_device_describe(device)->target == KDSL_TARGET_CUDA;
    return succeeded(adopts ? kdsl_queue_adopt(device, (void *)(uintptr_t)stream, &queue)
                            : kdsl_queue_create(device, &queue))
               ? wrap(QUEUE, queue)
               : NULL;
}

static FUNCTION(wait_for) {
    kdsl_queue *queue;
    if (!PyArg_ParseTuple(arguments, "O&", to_queue, &queue) || !RELEASING(kdsl_queue_wait(queue)))
        return NULL;
    Py_RETURN_NONE;
}

static FUNCTION(follow) {
    kdsl_queue *later, *earlier;
    kdsl_event *event = NULL;
    bool done = PyArg_ParseTuple(arguments, "O&O&", to_queue, &later, to_queue, &earlier) &&
                succeeded(kdsl_event_create(kdsl_queue_device(earlier), &event)) &&
                succeeded(kdsl_event_record(event, earlier)) &&
                succeeded(kdsl_queue_follow(later, event));
    kdsl_event_free(event);
    return done ? Py_NewRef(Py_None) : NULL;
}

/* ---- Programs ---- */

static FUNCTION(open_program) {
    const char *name, *text;
    Py_ssize_t length;
    PyObject *settings;
    Pool *pool = NULL;
    kdsl_options options;
    kdsl_program *program;
    bool done = PyArg_ParseTuple(arguments, "yz#O", &name, &text, &length, &settings) &&
                read_options(&pool, settings, &options) &&
                RELEASING(text ? kdsl_program_from_text(name, text, length, &options, &program)
                               : kdsl_program_from_file(name, &options, &program));
    pool_free(pool);
    return done ? wrap(PROGRAM, program) : NULL;
}

static FUNCTION(list_kernels) {
    kdsl_program *program;
    kdsl_names names, signatures;
    if (!PyArg_ParseTuple(arguments, "O&", to_program, &program) ||
        !succeeded(kdsl_program_list(program, KDSL_LIST_KERNELS, &names)) ||
        !succeeded(kdsl_program_list(program, KDSL_LIST_SIGNATURES, &signatures)))
        return NULL;
    return Py_BuildValue("NN", names_object(names), names_object(signatures));
}

static FUNCTION(list_parameters) {
    kdsl_program *program;
    const char *kernel;
    kdsl_names templates, parameters;
    if (!PyArg_ParseTuple(arguments, "O&s", to_program, &program, &kernel) ||
        !succeeded(kdsl_program_parameters(program, kernel, &templates, &parameters)))
        return NULL;
    return Py_BuildValue("NN", names_object(templates), names_object(parameters));
}

static FUNCTION(open_module) {
    kdsl_device *device;
    kdsl_program *program;
    kdsl_module *module;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_device, &device, to_program, &program) ||
        !succeeded(kdsl_module_from_program(device, program, &module)))
        return NULL;
    return wrap(MODULE, module);
}

/* ---- The module ---- */

#define METHOD(name) \
    { #name, name, METH_VARARGS }

static PyMethodDef methods[] = {
    METHOD(list_devices),  METHOD(open_device),     METHOD(open_queue),
    METHOD(wait_for),      METHOD(follow),          METHOD(open_program),
    METHOD(list_kernels),  METHOD(list_parameters), METHOD(open_module),
    METHOD(common_device), METHOD(copy_memory),     METHOD(plan_fft),
    METHOD(run_fft),       METHOD(export_dlpack),   METHOD(inspect_dlpack),
    METHOD(call_kernel),   METHOD(call_expression), {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kdsl._kdsl", NULL, -1, methods};

PyMODINIT_FUNC PyInit__kdsl(void);

PyMODINIT_FUNC PyInit__kdsl(void) {
    device_array_type = (PyTypeObject *)PyType_FromSpec(&device_array_spec);
    PyObject *module = device_array_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddType(module, device_array_type) != 0 ||
                   PyModule_AddStringConstant(module, "version", kdsl_version()) != 0))
        Py_CLEAR(module);
    return module;
}
