/* Calls of kernels and expressions.
 *
 * A value is a number, a DeviceArray, the text of a template argument, or for an array on the host
 * the tuple (address, type, shape, strides, is untyped, is writable, the owner of the memory). */
#include "extension.h"

typedef union {
    bool truth;
    long long whole;
    unsigned long long large;
    double parts[2];
} Number;

typedef struct {
    Pool *pool;
    kdsl_value *items;
    size_t count;
} Values;

bool is_plain_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           PyComplex_CheckExact(object) || PyBool_Check(object);
}

static bool read_number(PyObject *object, Number *number, kdsl_value *value) {
    kdsl_kind kind = KDSL_LONG;
    int overflow = 0;
    if (PyBool_Check(object)) {
        kind = KDSL_BOOL;
        number->truth = object == Py_True;
    } else if (PyLong_CheckExact(object)) {
        number->whole = PyLong_AsLongLongAndOverflow(object, &overflow);
    } else {
        kind = PyFloat_CheckExact(object) ? KDSL_DOUBLE : KDSL_CDOUBLE;
        number->parts[0] = PyComplex_RealAsDouble(object);
        number->parts[1] = PyComplex_ImagAsDouble(object);
    }
    if (overflow) {
        kind = KDSL_ULONG;
        number->large = PyLong_AsUnsignedLongLong(object);
        if (PyErr_Occurred())
            return PyErr_Format(PyExc_ValueError, "'%s' does not fit in 64 bits", value->name);
    }
    *value =
        (kdsl_value){value->name, .type = kdsl_number_type(kind), .untyped = true, .data = number};
    return true;
}

static bool read_host_array(Pool **pool, PyObject *tuple, kdsl_value *value) {
    unsigned long long address;
    PyObject *type, *shape, *strides, *owner;
    int untyped, writable;
    if (!PyArg_ParseTuple(tuple, "KOOOppO", &address, &type, &shape, &strides, &untyped, &writable,
                          &owner))
        return false;
    *value = (kdsl_value){value->name, .untyped = untyped, .writable = writable,
                          .data = (void *)(uintptr_t)address};
    return (value->type = read_type(pool, type)) &&
           (value->shape = read_integers(pool, shape, &value->rank)) &&
           (value->strides = read_integers(pool, strides, &value->rank));
}

static bool read_value(Pool **pool, PyObject *object, Number *number, kdsl_value *value) {
    if (is_plain_number(object)) return read_number(object, number, value);
    if (PyUnicode_Check(object)) return PyArg_Parse(object, "s", &value->text);
    if (!PyObject_TypeCheck(object, device_array_type)) return read_host_array(pool, object, value);
    const char *name = value->name;
    *value = ((DeviceArray *)object)->value;
    value->name = name;
    return true;
}

/* There may be more names than objects. */
static bool read_values(PyObject *names, PyObject *objects, Values *values) {
    size_t count = values->count = PyTuple_Size(objects);
    values->items = pool_allocate(&values->pool, count, sizeof(kdsl_value) + sizeof(Number));
    if (!values->items) return false;
    Number *numbers = (Number *)(values->items + count);
    for (size_t i = 0; i < count; i++) {
        PyObject *name = PyTuple_GetItem(names, (Py_ssize_t)i);
        if (!name || !(values->items[i].name = PyUnicode_AsUTF8AndSize(name, NULL)) ||
            !read_value(&values->pool, PyTuple_GetItem(objects, (Py_ssize_t)i), &numbers[i],
                        &values->items[i]))
            return false;
    }
    return true;
}

/* ---- Results ---- */

/* The name of an output that was given, but whose writes would have gone to a copy. */
static const char *unwritable_output(const kdsl_call *call, const Values *values) {
    size_t count;
    const kdsl_value *results = kdsl_call_results(call, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; !results[i].writable && k < values->count; k++)
            if (strcmp(results[i].name, values->items[k].name) == 0) return values->items[k].name;
    return NULL;
}

/* (type, shape, the owner of the memory, its address if that is on the host) */
static PyObject *result_object(kdsl_call *call, size_t index) {
    const kdsl_value *result = &kdsl_call_results(call, NULL)[index];
    kdsl_buffer *view = NULL;
    const kdsl_buffer_info *info = kdsl_buffer_describe(result->buffer);
    if (info && !succeeded(kdsl_buffer_view(result->buffer, 0, info->kind, info->shape, &view)))
        return NULL;
    PyObject *owner = view ? wrap(BUFFER, view) : wrap(MEMORY, kdsl_call_keep(call, index));
    return Py_BuildValue("NNNK", type_object(result->type),
                         integers_object(result->shape, result->rank), owner,
                         (unsigned long long)(uintptr_t)result->data);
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

static PyObject *finish(bool has_run, kdsl_call *call, Values *values) {
    PyObject *results = has_run ? new_results(call) : NULL;
    kdsl_call_free(call);
    pool_free(values->pool);
    return results;
}

static kdsl_status make_and_run(kdsl_queue *queue, kdsl_module *module, const char *kernel,
                                const Values *values, kdsl_call **call, const char **unwritable) {
    kdsl_status status =
        kdsl_call_kernel(queue, module, kernel, values->items, values->count, call);
    return status || (*unwritable = unwritable_output(*call, values)) ? status
                                                                      : kdsl_call_run(*call, NULL);
}

FUNCTION(call_kernel) {
    kdsl_queue *queue;
    kdsl_module *module;
    const char *kernel, *unwritable = NULL;
    PyObject *names, *objects;
    Values values = {0};
    kdsl_call *call = NULL;
    bool has_run = PyArg_ParseTuple(arguments, "O&O&sOO!", to_queue, &queue, to_module, &module,
                                    &kernel, &names, &PyTuple_Type, &objects) &&
                   read_values(names, objects, &values) &&
                   RELEASING(make_and_run(queue, module, kernel, &values, &call, &unwritable));
    if (unwritable)
        PyErr_Format(PyExc_ValueError,
                     "'%s' is an output, so it must be a writable array in native byte order",
                     unwritable);
    return finish(has_run && !unwritable, call, &values);
}

FUNCTION(call_expression) {
    kdsl_queue *queue;
    const char *expression;
    PyObject *settings, *names, *objects;
    kdsl_options options;
    Values values = {0};
    kdsl_call *call = NULL;
    bool has_run = PyArg_ParseTuple(arguments, "O&OsOO!", to_queue, &queue, &settings, &expression,
                                    &names, &PyTuple_Type, &objects) &&
                   read_options(&values.pool, settings, &options) &&
                   read_values(names, objects, &values) &&
                   RELEASING(kdsl_call_expression(queue, expression, values.items, values.count,
                                                  &options, &call)) &&
                   RELEASING(kdsl_call_run(call, NULL));
    return finish(has_run, call, &values);
}
