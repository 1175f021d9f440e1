/* Reads numbers, text, and the arrays of KDSL, NumPy, CuPy and any library with DLPack's C
 * interface. */
#include "values.h"

/* How a type is read, as package.readers gives it: (way, what that needs). */
typedef enum { ADAPTED, NUMPY, EXCHANGE, TORCH, CUPY } Way;

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "a buffer's shape is a value's");

/* ---- On the host ---- */

/* Not NumPy's numbers, which have a type of their own. */
static bool is_plain_number(PyObject *object) {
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

/* (address, type, shape, strides, is untyped, is writable, the owner of the memory) */
static bool read_adapted(Pool **pool, PyObject *tuple, kdsl_value *value) {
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

static bool read_numpy(PyObject *object, Py_buffer *view, kdsl_value *value) {
    static const char formats[][3] = {"?", "b", "B", "h", "H",  "i", "I",
                                      "l", "L", "f", "d", "Zf", "Zd"};
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) != 0) {
        PyErr_Clear();
        return false;
    }
    kdsl_kind kind = KDSL_BOOL;
    while (kind < KDSL_STRUCT &&
           (view->format[0] != formats[kind][0] || strcmp(view->format, formats[kind]) != 0))
        kind++;
    *value = (kdsl_value){value->name,
                          .type = kdsl_number_type(kind),
                          .writable = !view->readonly,
                          .data = view->buf,
                          .rank = view->ndim,
                          .shape = (int64_t *)view->shape,
                          .strides = (int64_t *)view->strides};
    return value->type != NULL;
}

/* ---- On a device ---- */

static bool settle_on(Values *values, PyObject *device, PyObject *array) {
    if (values->device) return values->device == device;
    values->device = Py_NewRef(device);
    values->first = array;
    return true;
}

/* Adopting memory takes four calls of the driver, and a loop comes back with the same arrays. These
 * buffers own nothing, so it does no harm that they outlast the memory. */
static struct {
    PyObject *device;
    kdsl_buffer *buffer;
} adopted[251];

static bool is_same_array(const kdsl_buffer *buffer, const kdsl_value *value) {
    const kdsl_buffer_info *info = kdsl_buffer_describe(buffer);
    return kdsl_buffer_native(buffer) == value->data && info->kind == value->type->kind &&
           info->shape.rank == value->rank &&
           memcmp(info->shape.extents, value->shape, value->rank * sizeof(int64_t)) == 0;
}

static bool adopt(PyObject *device, const kdsl_value *value, kdsl_buffer **buffer) {
    size_t slot = (uintptr_t)value->data % (sizeof adopted / sizeof *adopted);
    if (adopted[slot].device != device || !is_same_array(adopted[slot].buffer, value)) {
        kdsl_shape shape = {value->rank};
        memcpy(shape.extents, value->shape, value->rank * sizeof(int64_t));
        kdsl_device *handle;
        kdsl_buffer *new;
        PyObject *capsule = PyObject_GetAttr(device, attributes._handle);
        bool is_made =
            capsule && to_device(capsule, &handle) &&
            succeeded(kdsl_buffer_adopt(handle, value->data, value->type->kind, shape, &new));
        Py_XDECREF(capsule);
        if (!is_made) return false;
        kdsl_buffer_free(adopted[slot].buffer);
        adopted[slot].device = device; /* which stays open for good */
        adopted[slot].buffer = new;
    }
    const kdsl_buffer_info *info = kdsl_buffer_describe(adopted[slot].buffer);
    return succeeded(kdsl_buffer_view(adopted[slot].buffer, 0, info->kind, info->shape, buffer));
}

/* Turns a value whose `data` is in CUDA's memory into a buffer. */
static bool move_to_cuda(Values *values, PyObject *reader, PyObject *array, long index) {
    kdsl_value *value = &values->items[values->count - 1];
    if (!value->data || !is_row_major(value->rank, value->shape, value->strides, value->type->size))
        return false;
    if (values->reader) {
        if (values->reader != reader || values->cuda_index != index) return false;
    } else {
        PyObject *number = PyLong_FromLong(index),
                 *device = number ? PyObject_GetItem(package.cuda_devices, number) : NULL;
        bool is_here = device && settle_on(values, device, array);
        Py_XDECREF(number), Py_XDECREF(device);
        if (!is_here) return false;
        values->reader = reader;
        values->cuda_index = (int)index;
    }
    Loan *loan = &values->loans[values->count - 1];
    if (!adopt(values->device, value, &loan->buffer)) return false;
    value->buffer = loan->buffer;
    value->data = NULL;
    value->strides = NULL;
    return true;
}

/* ---- DLPack's C interface ---- */

static const Exchange *exchange_of(PyObject *reader) {
    const Exchange *exchange =
        PyCapsule_GetPointer(PyTuple_GetItem(reader, 1), "dlpack_exchange_api");
    while (exchange && exchange->major != TENSOR_VERSION) exchange = exchange->older;
    return exchange;
}

static bool is_false(PyObject *answer) {
    Py_XDECREF(answer);
    return answer == Py_False;
}

/* PyTorch's C interface, unlike its __dlpack__, hands over tensors whose memory is not all of them.
 */
static bool is_plain_torch(PyObject *tensor, kdsl_kind kind) {
    return is_false(PyObject_CallMethodObjArgs(tensor, attributes.is_neg, NULL)) &&
           (kind < KDSL_FLOAT || is_false(PyObject_GetAttr(tensor, attributes.requires_grad))) &&
           (kind < KDSL_CFLOAT ||
            is_false(PyObject_CallMethodObjArgs(tensor, attributes.is_conj, NULL)));
}

static bool read_tensor(Values *values, PyObject *reader, PyObject *object, bool is_torch) {
    Loan *loan = &values->loans[values->count - 1];
    const Exchange *exchange = exchange_of(reader);
    if (!exchange || exchange->export(object, &loan->tensor) != 0) {
        loan->tensor = NULL;
        PyErr_Clear(); /* the general way has the better message */
        return false;
    }
    const DLTensor *tensor = &loan->tensor->data;
    if (loan->tensor->major != TENSOR_VERSION || tensor->ndim > KDSL_MAX_RANK + 1) return false;
    const kdsl_type *type = kdsl_number_type(tensor_kind(tensor));
    if (!type || (is_torch && !is_plain_torch(object, type->kind))) return false;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        loan->shape[axis] = tensor->shape[axis];
        if (tensor->strides) loan->strides[axis] = tensor->strides[axis] * type->size;
    }
    kdsl_value *value = &values->items[values->count - 1];
    *value = (kdsl_value){value->name,
                          .type = type,
                          .writable = tensor_is_writable(loan->tensor),
                          .data = tensor_start(tensor),
                          .rank = tensor->ndim,
                          .shape = loan->shape,
                          .strides = tensor->strides ? loan->strides : NULL};
    if (tensor->device.device_type != kDLCUDA) return tensor->device.device_type == kDLCPU;
    return move_to_cuda(values, reader, object, tensor->device.device_id);
}

/* ---- CuPy, which lacks that interface ---- */

/* These take over a reference, which may be null. */

static long long take_integer(PyObject *object) {
    long long integer = object ? PyLong_AsLongLong(object) : -1;
    Py_XDECREF(object);
    return integer;
}

static bool take_integers(PyObject *tuple, int64_t *integers, uint32_t *count) {
    Py_ssize_t size = tuple ? PyTuple_Size(tuple) : -1;
    bool fits = size >= 0 && size <= KDSL_MAX_RANK + 1;
    for (Py_ssize_t i = 0; fits && i < size; i++)
        integers[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    *count = (uint32_t)size;
    Py_XDECREF(tuple);
    return fits && !PyErr_Occurred();
}

static const kdsl_type *take_dtype(PyObject *dtype) {
    PyObject *kind = dtype ? PyDict_GetItemWithError(package.kinds, dtype) : NULL;
    Py_XDECREF(dtype);
    return kind ? kdsl_number_type((kdsl_kind)PyLong_AsLong(kind)) : NULL;
}

static bool read_cupy(Values *values, PyObject *reader, PyObject *array) {
    Loan *loan = &values->loans[values->count - 1];
    kdsl_value *value = &values->items[values->count - 1];
    *value =
        (kdsl_value){value->name, .writable = true, .shape = loan->shape, .strides = loan->strides};
    long long address, index;
    if (!(loan->object = PyObject_GetAttr(array, attributes.data)) ||
        (address = take_integer(PyObject_GetAttr(loan->object, attributes.ptr))) < 0 ||
        (index = take_integer(PyObject_GetAttr(loan->object, attributes.device_id))) < 0 ||
        !(value->type = take_dtype(PyObject_GetAttr(array, attributes.dtype))) ||
        !take_integers(PyObject_GetAttr(array, attributes.shape), loan->shape, &value->rank) ||
        !take_integers(PyObject_GetAttr(array, attributes.strides), loan->strides, &value->rank))
        return false;
    value->data = (void *)(uintptr_t)address;
    return move_to_cuda(values, reader, array, (long)index);
}

/* ---- Any of them ---- */

static Way way_of(PyObject *reader) {
    return (Way)PyLong_AsLong(PyTuple_GetItem(reader, 0));
}

bool values_start(Values *values, Room *room, size_t capacity) {
    values->items = room->items;
    values->loans = room->loans;
    if (capacity <= sizeof room->items / sizeof *room->items) return true;
    values->items = pool_allocate(&values->pool, capacity, sizeof(kdsl_value) + sizeof(Loan));
    if (values->items) values->loans = (Loan *)(values->items + capacity);
    return values->items != NULL;
}

static bool read_ours(Values *values, PyObject *object, kdsl_value *value) {
    const char *name = value->name;
    *value = ((DeviceArray *)object)->value;
    value->name = name;
    values->has_ours = true;
    return settle_on(values, ((DeviceArray *)object)->device, object);
}

bool values_add(Values *values, PyObject *name, PyObject *object) {
    Loan *loan = &values->loans[values->count];
    kdsl_value *value = &values->items[values->count++];
    loan->view.obj = loan->object = NULL, loan->tensor = NULL, loan->buffer = NULL;
    *value = (kdsl_value){PyUnicode_AsUTF8AndSize(name, NULL)};
    if (!value->name) return false;
    if (is_plain_number(object)) return read_number(object, &loan->number, value);
    if (PyObject_TypeCheck(object, device_array_type)) return read_ours(values, object, value);
    if (PyUnicode_CheckExact(object)) return PyArg_Parse(object, "s", &value->text);

    PyObject *reader = PyObject_GetItem(package.readers, (PyObject *)Py_TYPE(object));
    Py_XDECREF(reader); /* the table keeps it */
    if (!reader || reader == Py_None) return false;
    if (!values->first) values->first = object;
    Way way = way_of(reader);
    switch (way) {
    case ADAPTED: return read_adapted(&values->pool, object, value);
    case NUMPY: return read_numpy(object, &loan->view, value);
    case CUPY: return read_cupy(values, reader, object);
    default: return read_tensor(values, reader, object, way == TORCH);
    }
}

bool values_add_new(Values *values, PyObject *name, PyObject *object) {
    if (!object) return false;
    bool is_read = values_add(values, name, object);
    values->loans[values->count - 1].object = object;
    return is_read;
}

PyObject *values_stream(const Values *values) {
    if (!values->reader) return PyLong_FromLong(0);
    if (way_of(values->reader) == CUPY) {
        PyObject *stream =
            PyObject_CallFunction(PyTuple_GetItem(values->reader, 1), "i", values->cuda_index);
        PyObject *number = stream ? PyObject_GetAttr(stream, attributes.ptr) : NULL;
        Py_XDECREF(stream);
        return number;
    }
    void *stream;
    return exchange_of(values->reader)->current_stream(kDLCUDA, values->cuda_index, &stream)
               ? NULL
               : PyLong_FromVoidPtr(stream);
}

/* A deleter may run Python code, which must not meet the call's exception. */
void values_free(Values *values) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    for (Loan *loan = values->loans; loan && loan < values->loans + values->count; loan++) {
        if (loan->view.obj) PyBuffer_Release(&loan->view);
        if (loan->tensor && loan->tensor->deleter) loan->tensor->deleter(loan->tensor);
        kdsl_buffer_free(loan->buffer);
        Py_XDECREF(loan->object);
    }
    Py_XDECREF(values->device);
    pool_free(values->pool);
    PyErr_Restore(type, exception, traceback);
}
