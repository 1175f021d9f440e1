/* Python's objects as the values of a call, read without running any Python code of ours. */
#ifndef KDSL_PYTHON_VALUES_H
#define KDSL_PYTHON_VALUES_H

#include "tensors.h"

typedef union {
    bool truth;
    long long whole;
    unsigned long long large;
    double parts[2];
} Number;

/* What a value holds on to during the call. */
typedef struct {
    Number number;
    Py_buffer view;
    Tensor *tensor;
    kdsl_buffer *buffer;
    PyObject *object;
    int64_t shape[KDSL_MAX_RANK + 1], strides[KDSL_MAX_RANK + 1];
} Loan;

/* Enough for most calls, on the stack. */
typedef struct {
    kdsl_value items[8];
    Loan loans[8];
} Room;

typedef struct {
    Pool *pool;
    kdsl_value *items;
    Loan *loans;
    size_t count;
    PyObject *device; /* of the arrays that are on one */
    PyObject *first;  /* the first of those arrays or, without any, of the host's */
    PyObject *reader; /* of another library's arrays on the device */
    int cuda_index;
    bool has_ours;
} Values;

/* Those below give false with an exception set, or without one for what Python has to adapt. */

bool values_start(Values *values, Room *room, size_t capacity);

/* Both must outlive the values. */
bool values_add(Values *values, PyObject *name, PyObject *object);

/* The same for text, whose reference the values take over. It may be null, after a failure. */
bool values_add_new(Values *values, PyObject *name, PyObject *object);

/* The stream that the arrays' library is working on, as a number. */
PyObject *values_stream(const Values *values);

void values_free(Values *values);

#endif
