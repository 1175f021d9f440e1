/* Calls of kernels and expressions.
 *
 * The quick way goes from the caller's own objects to the launch, and chooses the device and the
 * stream itself. When it meets anything unusual, Python adapts the values and chooses, and calls
 * back. */
#include "values.h"

/* A kernel of a module, or an expression. */
typedef struct {
    const char *text;
    kdsl_module *module;
    kdsl_options options;
} Target;

/* ---- Running ---- */

/* The name of an output that was given, but whose writes would have gone to a copy. */
static const char *unwritable_output(const kdsl_call *call, const Values *values) {
    size_t count;
    const kdsl_value *results = kdsl_call_results(call, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; !results[i].writable && k < values->count; k++)
            if (strcmp(results[i].name, values->items[k].name) == 0) return values->items[k].name;
    return NULL;
}

static kdsl_status make_and_run(kdsl_queue *queue, const Target *target, const Values *values,
                                kdsl_call **call, const char **unwritable) {
    kdsl_status status = target->module
                             ? kdsl_call_kernel(queue, target->module, target->text, values->items,
                                                values->count, call)
                             : kdsl_call_expression(queue, target->text, values->items,
                                                    values->count, &target->options, call);
    if (status || (target->module && (*unwritable = unwritable_output(*call, values))))
        return status;
    return kdsl_call_run(*call, NULL);
}

/* (type, shape, a buffer or the HostMemory) */
static PyObject *result_object(kdsl_call *call, size_t index) {
    const kdsl_value *result = &kdsl_call_results(call, NULL)[index];
    kdsl_buffer *view = NULL;
    const kdsl_buffer_info *info = kdsl_buffer_describe(result->buffer);
    if (info && !succeeded(kdsl_buffer_view(result->buffer, 0, info->kind, info->shape, &view)))
        return NULL;
    PyObject *memory =
        view ? wrap(BUFFER, view) : host_memory_object(result, kdsl_call_keep(call, index));
    return Py_BuildValue("NNN", type_object(result->type),
                         integers_object(result->shape, result->rank), memory);
}

static PyObject *new_results(kdsl_call *call) {
    size_t count;
    const kdsl_value *results = kdsl_call_results(call, &count);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        if (results[i].writable) continue;
        PyObject *result = result_object(call, i);
        if (!result || PyList_Append(list, result) != 0) Py_CLEAR(list);
        Py_XDECREF(result);
    }
    return list;
}

/* Gives the list of the results that were not passed in. */
static PyObject *run(kdsl_queue *queue, const Target *target, const Values *values) {
    kdsl_call *call = NULL;
    const char *unwritable = NULL;
    bool has_run = RELEASING(make_and_run(queue, target, values, &call, &unwritable));
    PyObject *results = has_run && !unwritable ? new_results(call) : NULL;
    if (unwritable)
        PyErr_Format(PyExc_ValueError,
                     "'%s' is an output, so it must be a writable array in native byte order",
                     unwritable);
    kdsl_call_free(call);
    return results;
}

static bool read_dictionary(PyObject *objects, Room *room, Values *values) {
    PyObject *name, *object;
    bool is_read = values_start(values, room, PyDict_Size(objects));
    for (Py_ssize_t at = 0; is_read && PyDict_Next(objects, &at, &name, &object);)
        is_read = values_add(values, name, object);
    return is_read;
}

/* ---- With adapted values ---- */

static PyObject *run_adapted(kdsl_queue *queue, const Target *target, PyObject *objects,
                             Values *values) {
    Room room;
    PyObject *results = read_dictionary(objects, &room, values) ? run(queue, target, values) : NULL;
    values_free(values);
    return results;
}

FUNCTION(call_kernel) {
    kdsl_queue *queue;
    Target target;
    PyObject *objects;
    if (!PyArg_ParseTuple(arguments, "O&sO&O!", to_module, &target.module, &target.text, to_queue,
                          &queue, &PyDict_Type, &objects))
        return NULL;
    return run_adapted(queue, &target, objects, &(Values){0});
}

FUNCTION(call_expression) {
    kdsl_queue *queue;
    Target target = {0};
    PyObject *options, *objects;
    Values values = {0};
    if (PyArg_ParseTuple(arguments, "OsO&O!", &options, &target.text, to_queue, &queue,
                         &PyDict_Type, &objects) &&
        read_options(&values.pool, options, &target.options))
        return run_adapted(queue, &target, objects, &values);
    values_free(&values);
    return NULL;
}

/* ---- The quick way. It gives null without an exception if it does not apply. ---- */

/* Takes over the reference, which may be null. The handle has another owner. */
static bool take_handle(PyObject *capsule, int convert(PyObject *, void *), void *handle) {
    bool is_handle = capsule && convert(capsule, handle);
    Py_XDECREF(capsule);
    return is_handle;
}

static PyObject *run_on(PyObject *stream, const Target *target, const Values *values) {
    if (values->has_ours && PyLong_AsUnsignedLongLong(stream) > 1)
        return NULL; /* two streams to order */
    kdsl_queue *queue;
    PyObject *queues = PyObject_GetAttr(values->device, attributes._queues);
    bool has_queue = queues && take_handle(PyObject_GetItem(queues, stream), to_queue, &queue);
    Py_XDECREF(queues);
    PyObject *results = has_queue ? run(queue, target, values) : NULL;
    if (!results) return NULL;
    PyObject *answer =
        PyList_Size(results) == 0
            ? Py_NewRef(Py_None)
            : PyObject_CallFunctionObjArgs(package.answer, values->device, stream,
                                           values->first ? values->first : Py_None, results, NULL);
    Py_DECREF(results);
    return answer;
}

/* `usual` gives the device for values that are all on the host. `modules` is null for an
 * expression. */
static PyObject *run_quickly(Target *target, PyObject *modules, PyObject *usual, Values *values) {
    if (!values->device && !(values->device = PyObject_CallNoArgs(usual))) return NULL;
    if (modules &&
        !take_handle(PyObject_GetItem(modules, values->device), to_module, &target->module))
        return NULL;
    PyObject *stream = values_stream(values),
             *answer = stream ? run_on(stream, target, values) : NULL;
    Py_XDECREF(stream);
    return answer;
}

/* Gives NotImplemented if the quick way does not apply. */
FUNCTION(evaluate) {
    Target target = {0};
    PyObject *options, *usual, *objects, *answer = NULL;
    Room room;
    Values values = {0};
    if (PyArg_ParseTuple(arguments, "OsOO!", &options, &target.text, &usual, &PyDict_Type,
                         &objects) &&
        read_options(&values.pool, options, &target.options) &&
        read_dictionary(objects, &room, &values))
        answer = run_quickly(&target, NULL, usual, &values);
    values_free(&values);
    return answer || PyErr_Occurred() ? answer : Py_NewRef(Py_NotImplemented);
}

/* The base of a module's kernels. What it cannot do goes to the method _general. */
typedef struct {
    PyObject_HEAD PyObject *settings; /* a tuple, which owns the rest */
    const char *name;
    PyObject *parameters, *modules, *usual;
    PyObject
        *special; /* keywords: True for a template parameter, False for `device` and `stream` */
} Kernel;

static bool read_keyword(const Kernel *kernel, PyObject *name, PyObject *object, Values *values) {
    PyObject *special = PyDict_GetItem(kernel->special, name);
    if (!special) return values_add(values, name, object);
    return special == Py_True && values_add_new(values, name,
                                                PyObject_CallFunctionObjArgs(
                                                    package.template_argument, object, name, NULL));
}

static bool read_arguments(const Kernel *kernel, PyObject *arguments, PyObject *keywords,
                           Room *room, Values *values) {
    Py_ssize_t count = PyTuple_Size(arguments);
    if (count > PyTuple_Size(kernel->parameters) ||
        !values_start(values, room, count + (keywords ? PyDict_Size(keywords) : 0)))
        return false;
    PyObject *name, *object;
    for (Py_ssize_t i = 0; i < count; i++)
        if ((object = PyTuple_GetItem(arguments, i)) != Py_None &&
            !values_add(values, PyTuple_GetItem(kernel->parameters, i), object))
            return false;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &name, &object);)
        if (object != Py_None && !read_keyword(kernel, name, object, values)) return false;
    return true;
}

static PyObject *call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const Kernel *kernel = (Kernel *)self;
    Room room;
    Values values = {0};
    PyObject *answer = NULL;
    if (read_arguments(kernel, arguments, keywords, &room, &values))
        answer = run_quickly(&(Target){kernel->name}, kernel->modules, kernel->usual, &values);
    values_free(&values);
    if (answer || PyErr_Occurred()) return answer;
    return PyObject_CallMethodObjArgs(self, attributes._general, arguments, keywords, NULL);
}

static PyObject *create(PyTypeObject *class, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    Kernel *kernel = (Kernel *)PyType_GenericAlloc(class, 0);
    if (!kernel) return NULL;
    kernel->settings = Py_NewRef(arguments);
    if (!PyArg_ParseTuple(arguments, "sO!O!OO", &kernel->name, &PyTuple_Type, &kernel->parameters,
                          &PyDict_Type, &kernel->special, &kernel->modules, &kernel->usual))
        Py_CLEAR(kernel);
    return (PyObject *)kernel;
}

static void destroy(PyObject *object) {
    Py_DECREF(((Kernel *)object)->settings);
    free_object(object);
}

PyType_Spec kernel_spec = {
    "kdsl._kdsl.Kernel", sizeof(Kernel), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){SLOT(tp_new, create), SLOT(tp_call, call), SLOT(tp_dealloc, destroy), {0}}};
