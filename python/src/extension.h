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

/* Raises the exception for a status, if it is a failure. */
bool succeeded(kdsl_status status);

/* The same for a call, during which other threads run. */
#define RELEASING(call) (thread_state = PyEval_SaveThread(), restore_and_check(call))
extern _Thread_local PyThreadState *thread_state;
bool restore_and_check(kdsl_status status);

typedef enum { DEVICE, QUEUE, PROGRAM, MODULE, BUFFER, PLAN, MEMORY } HandleKind;

/* Frees the handle if it fails. */
PyObject *wrap(HandleKind kind, void *handle);

/* Converters for "O&". */
int to_device(PyObject *object, void *handle);
int to_queue(PyObject *object, void *handle);
int to_module(PyObject *object, void *handle);
int to_buffer(PyObject *object, void *handle);
int to_plan(PyObject *object, void *handle);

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
PyObject *integers_object(const int64_t *integers, uint32_t count);

/* ---- types.c ---- */

const kdsl_type *read_type(Pool **pool, PyObject *object);
PyObject *type_object(const kdsl_type *type);

/* ---- array.c ---- */

/* The base of kdsl.Array: all that a launch needs, ready. */
typedef struct {
    PyObject_HEAD PyObject *device, *type;
    kdsl_value value;
    Pool *pool;
} DeviceArray;

extern PyTypeObject *device_array_type;
extern PyType_Spec device_array_spec;

FUNCTION(common_device);
FUNCTION(copy_memory);
FUNCTION(plan_fft);
FUNCTION(run_fft);

/* ---- dlpack.c ---- */

FUNCTION(export_dlpack);
FUNCTION(inspect_dlpack);

/* ---- call.c ---- */

/* Not NumPy's numbers, which have a type of their own. */
bool is_plain_number(PyObject *object);

FUNCTION(call_kernel);
FUNCTION(call_expression);

#endif
