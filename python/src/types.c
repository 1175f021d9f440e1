/* Types, to and from the tuples that stand for them in Python. */
#include "extension.h"

static bool read_field(Pool **pool, PyObject *tuple, kdsl_field *field) {
    PyObject *type, *shape;
    const int64_t *extents;
    if (!PyArg_ParseTuple(tuple, "sOIO", &field->name, &type, &field->offset, &shape) ||
        !(field->type = read_type(pool, type)) ||
        !(extents = read_integers(pool, shape, &field->rank)))
        return false;
    if (field->rank > KDSL_MAX_RANK)
        return PyErr_Format(PyExc_TypeError, "the field '%s' has too many axes", field->name);
    for (uint32_t axis = 0; axis < field->rank; axis++)
        field->shape[axis] = (uint32_t)extents[axis];
    return true;
}

const kdsl_type *read_type(Pool **pool, PyObject *object) {
    if (PyLong_Check(object)) return kdsl_number_type((kdsl_kind)PyLong_AsLong(object));
    unsigned size;
    PyObject *list;
    if (!PyArg_ParseTuple(object, "IO!", &size, &PyList_Type, &list)) return NULL;
    uint32_t count = (uint32_t)PyList_Size(list);
    kdsl_type *type = pool_allocate(pool, 1, sizeof *type + count * sizeof(kdsl_field));
    if (!type) return NULL;
    kdsl_field *fields = (kdsl_field *)(type + 1);
    *type = (kdsl_type){NULL, KDSL_STRUCT, 1, size, 1, count, fields};
    for (uint32_t i = 0; i < count; i++)
        if (!read_field(pool, PyList_GetItem(list, i), &fields[i])) return NULL;
    return type;
}

static PyObject *field_object(const kdsl_field *field) {
    int64_t shape[KDSL_MAX_RANK + 1];
    uint32_t rank = 0;
    for (; rank < field->rank; rank++) shape[rank] = field->shape[rank];
    if (field->type->lanes > 1) shape[rank++] = field->type->lanes;
    return Py_BuildValue("sNIN", field->name, type_object(field->type), field->offset,
                         integers_object(shape, rank));
}

PyObject *type_object(const kdsl_type *type) {
    if (type->kind != KDSL_STRUCT) return PyLong_FromLong(type->kind);
    PyObject *fields = PyList_New(type->field_count);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        PyObject *field = field_object(&type->fields[i]);
        if (!field || PyList_SetItem(fields, i, field) != 0) Py_CLEAR(fields);
    }
    return Py_BuildValue("IN", type->size, fields);
}
