/* DLPack: other libraries' arrays, and ours for them. */
#include "extension.h"

#include <dlpack/dlpack.h>

enum { DLPACK_BOOL = 6 /* newer than some distributions' header */ };

static const char unused_capsule[] = "dltensor";

static DLDataType dlpack_type(kdsl_kind kind) {
    static const uint8_t codes[] = {DLPACK_BOOL, kDLInt,     kDLUInt,   kDLInt,  kDLUInt,
                                    kDLInt,      kDLUInt,    kDLInt,    kDLUInt, kDLFloat,
                                    kDLFloat,    kDLComplex, kDLComplex};
    return (DLDataType){codes[kind], 8 * kdsl_number_type(kind)->size, 1};
}

static bool is_row_major(const DLTensor *tensor) {
    int64_t dense = 1;
    bool follows = true;
    for (int axis = tensor->ndim; tensor->strides && axis--; dense *= tensor->shape[axis])
        follows &= tensor->shape[axis] == 1 || tensor->strides[axis] == dense;
    return follows || dense == 0;
}

/* Gives (address, kind or None, shape, is row-major). The capsule stays the memory's owner. */
FUNCTION(inspect_dlpack) {
    PyObject *capsule;
    const DLManagedTensor *managed;
    if (!PyArg_ParseTuple(arguments, "O", &capsule) ||
        !(managed = PyCapsule_GetPointer(capsule, unused_capsule)))
        return NULL;
    const DLTensor *tensor = &managed->dl_tensor;
    kdsl_kind kind = KDSL_BOOL;
    for (; kind < KDSL_STRUCT; kind++) {
        DLDataType type = dlpack_type(kind);
        if (memcmp(&type, &tensor->dtype, sizeof type) == 0) break;
    }
    return Py_BuildValue("KNNN", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset,
                         kind < KDSL_STRUCT ? PyLong_FromLong(kind) : Py_NewRef(Py_None),
                         integers_object(tensor->shape, tensor->ndim),
                         PyBool_FromLong(is_row_major(tensor)));
}

typedef struct {
    DLManagedTensor managed;
    int64_t strides[KDSL_MAX_RANK + 1];
} Export;

/* The consumer may call this from any thread, even after the interpreter has gone. */
static void release(DLManagedTensor *managed) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF((PyObject *)managed->manager_ctx);
        PyGILState_Release(state);
    }
    free(managed);
}

static void release_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, unused_capsule))
        release(PyCapsule_GetPointer(capsule, unused_capsule));
}

FUNCTION(export_dlpack) {
    DeviceArray *array;
    int index;
    if (!PyArg_ParseTuple(arguments, "O!i", device_array_type, &array, &index)) return NULL;
    const kdsl_value *value = &array->value;
    if (value->type->kind == KDSL_STRUCT)
        return PyErr_Format(PyExc_BufferError, "DLPack has no structs");
    Export *export = malloc(sizeof *export);
    if (!export) return PyErr_NoMemory();
    int64_t dense = 1;
    for (uint32_t axis = value->rank; axis--; dense *= value->shape[axis])
        export->strides[axis] = dense;
    DLTensor tensor = {kdsl_buffer_native(value->buffer), {kDLCUDA, index},        (int)value->rank,
                       dlpack_type(value->type->kind),    (int64_t *)value->shape, export->strides};
    export->managed = (DLManagedTensor){tensor, Py_NewRef((PyObject *)array), release};
    PyObject *capsule = PyCapsule_New(export, unused_capsule, release_if_unused);
    if (!capsule) release(&export->managed);
    return capsule;
}
