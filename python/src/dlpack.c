/* DLPack's capsules: other libraries' arrays, and ours for them. */
#include "tensors.h"

enum { DLPACK_BOOL = 6 };

/* Before and since DLPack 1.0. A consumer renames the capsule whose tensor it has taken. */
static const char old_name[] = "dltensor", new_name[] = "dltensor_versioned";
static const char used_old_name[] = "used_dltensor", used_new_name[] = "used_dltensor_versioned";

static DLDataType dlpack_type(kdsl_kind kind) {
    static const uint8_t codes[] = {DLPACK_BOOL, kDLInt,     kDLUInt,   kDLInt,  kDLUInt,
                                    kDLInt,      kDLUInt,    kDLInt,    kDLUInt, kDLFloat,
                                    kDLFloat,    kDLComplex, kDLComplex};
    return (DLDataType){codes[kind], 8 * kdsl_number_type(kind)->size, 1};
}

kdsl_kind tensor_kind(const DLTensor *tensor) {
    kdsl_kind kind = KDSL_STRUCT;
    while (kind-- > KDSL_BOOL) {
        DLDataType type = dlpack_type(kind);
        if (memcmp(&type, &tensor->dtype, sizeof type) == 0) return kind;
    }
    return KDSL_STRUCT;
}

bool is_row_major(uint32_t rank, const int64_t *shape, const int64_t *strides, int64_t unit) {
    bool follows = true;
    for (uint32_t axis = rank; strides && axis--; unit *= shape[axis])
        follows &= shape[axis] == 1 || strides[axis] == unit;
    return follows || unit == 0;
}

/* The destructor of a capsule that nobody has taken the tensor from. */
static void delete_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, new_name)) {
        Tensor *tensor = PyCapsule_GetPointer(capsule, new_name);
        if (tensor->deleter) tensor->deleter(tensor);
    } else if (PyCapsule_IsValid(capsule, old_name)) {
        DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, old_name);
        if (tensor->deleter) tensor->deleter(tensor);
    }
}

/* Moves the tensor to a capsule of our own, which is the memory's owner from then on. */
static PyObject *take(PyObject *capsule, void *tensor, bool is_new) {
    PyObject *owner = PyCapsule_New(tensor, is_new ? new_name : old_name, delete_if_unused);
    if (owner) PyCapsule_SetName(capsule, is_new ? used_new_name : used_old_name);
    return owner;
}

/* Gives (owner, address, kind or None, shape, is row-major, is writable or None if it does not
 * say). */
FUNCTION(import_dlpack) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O", &capsule)) return NULL;
    bool is_new = PyCapsule_IsValid(capsule, new_name);
    void *managed = PyCapsule_GetPointer(capsule, is_new ? new_name : old_name);
    if (!managed) return NULL;
    const Tensor *versioned = is_new ? managed : NULL;
    if (versioned && versioned->major != TENSOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "it has DLPack version %u", versioned->major);
    const DLTensor *tensor =
        versioned ? &versioned->data : &((DLManagedTensor *)managed)->dl_tensor;
    kdsl_kind kind = tensor_kind(tensor);
    return Py_BuildValue(
        "NKNNNO", take(capsule, managed, is_new),
        (unsigned long long)(uintptr_t)tensor_start(tensor),
        kind < KDSL_STRUCT ? PyLong_FromLong(kind) : Py_NewRef(Py_None),
        integers_object(tensor->shape, tensor->ndim),
        PyBool_FromLong(is_row_major(tensor->ndim, tensor->shape, tensor->strides, 1)),
        !versioned                      ? Py_None
        : tensor_is_writable(versioned) ? Py_True
                                        : Py_False);
}

typedef struct {
    union {
        DLManagedTensor old;
        Tensor new;
    };
    PyObject *array;
    int64_t strides[KDSL_MAX_RANK + 1];
} Export;

/* The consumer may call this from any thread, even after the interpreter has gone. */
static void release(Export *export) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(export->array);
        PyGILState_Release(state);
    }
    free(export);
}

static void release_old(DLManagedTensor *tensor) {
    release((Export *)tensor);
}

static void release_new(Tensor *tensor) {
    release((Export *)tensor);
}

FUNCTION(export_dlpack) {
    DeviceArray *array;
    int index, is_new, is_copy;
    if (!PyArg_ParseTuple(arguments, "O!ipp", device_array_type, &array, &index, &is_new, &is_copy))
        return NULL;
    const kdsl_value *value = &array->value;
    if (value->type->kind == KDSL_STRUCT)
        return PyErr_Format(PyExc_BufferError, "DLPack has no structs");
    if (!value->writable && !is_new)
        return PyErr_Format(PyExc_BufferError, "DLPack has no read-only arrays before version 1.0");
    Export *export = malloc(sizeof *export);
    if (!export) return PyErr_NoMemory();
    export->array = Py_NewRef((PyObject *)array);
    int64_t count = 1;
    for (uint32_t axis = value->rank; axis--; count *= value->shape[axis])
        export->strides[axis] = count;
    DLTensor tensor = {count ? kdsl_buffer_native(value->buffer) : NULL,
                       {kDLCUDA, index},
                       (int)value->rank,
                       dlpack_type(value->type->kind),
                       (int64_t *)value->shape,
                       export->strides};
    uint64_t flags = (value->writable ? 0 : TENSOR_IS_READ_ONLY) | (is_copy ? TENSOR_IS_COPIED : 0);
    if (is_new)
        export->new = (Tensor){TENSOR_VERSION, 0, NULL, release_new, flags, tensor};
    else
        export->old = (DLManagedTensor){tensor, NULL, release_old};
    PyObject *capsule = PyCapsule_New(export, is_new ? new_name : old_name, delete_if_unused);
    if (!capsule) release(export);
    return capsule;
}
