/* The extension kdsl._kdsl: kdsl.h for the package's Python code, on the stable ABI.
 *
 * Handles are capsules. A type is a kdsl_kind, or for a struct the tuple
 * (size, [(name, type, offset, shape), ...]). */
#ifndef KDSL_PYTHON_EXTENSION_H
#define KDSL_PYTHON_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdlib.h>
#include <string.h>

#include "kdsl.h"

#define FUNCTION(name) PyObject *name(__attribute__((unused)) PyObject *self, PyObject *arguments)

/* ---- module.c ---- */

/* What the package's Python code lends to ours, from `connect`. The first three are mappings. */
typedef struct {
    PyObject *readers, *cuda_devices, *kinds, *throw, *template_argument, *answer;
} Package;

extern Package package;

#define ATTRIBUTES(X) \
    X(_general)       \
    X(_handle)        \
    X(_queues)        \
    X(data) X(device_id) X(dtype) X(is_conj) X(is_neg) X(ptr) X(requires_grad) X(shape) X(strides)

#define DECLARE_ATTRIBUTE(name) PyObject *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
    ATTRIBUTES(DECLARE_ATTRIBUTE)
} Attributes;

/* Their names, interned. */
extern Attributes attributes;

/* The end of a type's tp_dealloc. */
void free_object(PyObject *object);

#define SLOT(name, function) \
    { Py_##name, __extension__(void *)(function) }

/* ---- handles.c ---- */

/* Raises the exception for a status, if it is a failure. */
bool succeeded(kdsl_status status);

/* The same for a call, during which other threads run. */
#define RELEASING(call) (thread_state = PyEval_SaveThread(), restore_and_check(call))
extern _Thread_local PyThreadState *thread_state;
bool restore_and_check(kdsl_status status);

/* Raises an exception in a process that was forked after their first use. */
bool may_use_drivers(void);

typedef enum { DEVICE, QUEUE, PROGRAM, MODULE, BUFFER, PLAN } HandleKind;

/* Frees the handle if it fails. */
PyObject *wrap(HandleKind kind, void *handle);

/* Converters for "O&". */
int to_device(PyObject *object, void *handle);
int to_queue(PyObject *object, void *handle);
int to_program(PyObject *object, void *handle);
int to_module(PyObject *object, void *handle);
int to_buffer(PyObject *object, void *handle);
int to_plan(PyObject *object, void *handle);

/* ---- data.c ---- */

/* Memory that is freed all at once. */
typedef struct Pool {
    struct Pool *next;
    max_align_t contents[];
} Pool;

void *pool_allocate(Pool **pool, size_t count, size_t size);
void pool_free(Pool *pool);

/* These return null, or false, with an exception set. Their results may point into the object. */
const int64_t *read_integers(Pool **pool, PyObject *tuple, uint32_t *count);
bool read_options(Pool **pool, PyObject *tuple, kdsl_options *options);
const kdsl_type *read_type(Pool **pool, PyObject *object);

PyObject *integers_object(const int64_t *integers, uint32_t count);
PyObject *names_object(kdsl_names names);
PyObject *type_object(const kdsl_type *type);

/* ---- array.c ---- */

/* The base of kdsl.Array: all that a launch needs, ready. */
typedef struct {
    PyObject_HEAD PyObject *device, *type;
    kdsl_value value;
    Pool *pool;
} DeviceArray;

extern PyTypeObject *device_array_type, *host_memory_type;
extern PyType_Spec device_array_spec, host_memory_spec;

/* Lends a result on the host to NumPy, and in the end gives `owned` to kdsl_free, even if it fails.
 */
PyObject *host_memory_object(const kdsl_value *result, void *owned);

FUNCTION(copy_memory);
FUNCTION(plan_fft);
FUNCTION(run_fft);

/* ---- dlpack.c ---- */

FUNCTION(export_dlpack);
FUNCTION(import_dlpack);

/* ---- call.c ---- */

extern PyType_Spec kernel_spec;

FUNCTION(call_kernel);
FUNCTION(call_expression);
FUNCTION(evaluate);

#endif
