/* KDSL's types in C and C++, for the launchers that `kdsl compile --host` generates.
 *
 * A typed array is a buffer whose element type the C compiler knows. For an element type T:
 *
 *     kdsl_T_array a;                             a.buffer is the kdsl_buffer
 *     kdsl_T_array_create(device, shape, &a);     the shape as the kernel declares it
 *     kdsl_T_array_write(queue, a, from, count);  the first `count` elements
 *     kdsl_T_array_read(queue, a, to, count);
 *     kdsl_buffer_free(a.buffer);
 *
 * Generated headers add the same for their structs. */
#ifndef KDSL_TYPED_H
#define KDSL_TYPED_H

#include "kdsl.h"

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> kdsl_cfloat;
typedef std::complex<double> kdsl_cdouble;
#define KDSL_STATIC_ASSERT static_assert
#else
typedef float _Complex kdsl_cfloat;
typedef double _Complex kdsl_cdouble;
#define KDSL_STATIC_ASSERT _Static_assert
#endif

/** Stops the build if the C compiler lays a struct out differently from the kernels. */
#define KDSL_ASSERT_SIZE(type, size) \
    KDSL_STATIC_ASSERT(sizeof(type) == (size), "the kernels expect another size of " #type)
#define KDSL_ASSERT_FIELD(type, field, offset, size)                                              \
    KDSL_STATIC_ASSERT(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (size), \
                       "the kernels expect another layout of " #type "." #field)

/* Parentheses around a type's name would not parse. NOLINTBEGIN(bugprone-macro-parentheses) */

/** `last_axis` is the extent that a vector or a struct adds to a buffer's shape, or 0. */
#define KDSL_DEFINE_ARRAY(name, element, kind, last_axis)                               \
    typedef struct {                                                                    \
        kdsl_buffer *buffer;                                                            \
    } kdsl_##name##_array;                                                              \
    static inline __attribute__((unused)) kdsl_status kdsl_##name##_array_create(       \
        kdsl_device *device, kdsl_shape shape, kdsl_##name##_array *array) {            \
        if ((last_axis) != 0 && shape.rank++ <= KDSL_MAX_RANK)                          \
            shape.extents[shape.rank - 1] = (last_axis);                                \
        return kdsl_buffer_create(device, kind, shape, array ? &array->buffer : NULL);  \
    }                                                                                   \
    static inline __attribute__((unused)) kdsl_status kdsl_##name##_array_write(        \
        kdsl_queue *queue, kdsl_##name##_array to, const element *from, size_t count) { \
        return kdsl_write(queue, to.buffer, 0, from, count * sizeof(element));          \
    }                                                                                   \
    static inline __attribute__((unused)) kdsl_status kdsl_##name##_array_read(         \
        kdsl_queue *queue, kdsl_##name##_array from, element *to, size_t count) {       \
        return kdsl_read(queue, from.buffer, 0, to, count * sizeof(element));           \
    }

#define KDSL_DEFINE_VECTOR(name, component, kind, lanes, ...) \
    typedef struct {                                          \
        component __VA_ARGS__;                                \
    } kdsl_##name;                                            \
    KDSL_DEFINE_ARRAY(name, kdsl_##name, kind, lanes)

#define KDSL_DEFINE_VECTORS(name, component, kind)           \
    KDSL_DEFINE_VECTOR(name##2, component, kind, 2, x, y)    \
    KDSL_DEFINE_VECTOR(name##3, component, kind, 3, x, y, z) \
    KDSL_DEFINE_VECTOR(name##4, component, kind, 4, x, y, z, w)

/* NOLINTEND(bugprone-macro-parentheses) */

KDSL_DEFINE_ARRAY(bool, bool, KDSL_BOOL, 0)
KDSL_DEFINE_ARRAY(char, int8_t, KDSL_CHAR, 0)
KDSL_DEFINE_ARRAY(uchar, uint8_t, KDSL_UCHAR, 0)
KDSL_DEFINE_ARRAY(short, int16_t, KDSL_SHORT, 0)
KDSL_DEFINE_ARRAY(ushort, uint16_t, KDSL_USHORT, 0)
KDSL_DEFINE_ARRAY(int, int32_t, KDSL_INT, 0)
KDSL_DEFINE_ARRAY(uint, uint32_t, KDSL_UINT, 0)
KDSL_DEFINE_ARRAY(long, int64_t, KDSL_LONG, 0)
KDSL_DEFINE_ARRAY(ulong, uint64_t, KDSL_ULONG, 0)
KDSL_DEFINE_ARRAY(float, float, KDSL_FLOAT, 0)
KDSL_DEFINE_ARRAY(double, double, KDSL_DOUBLE, 0)
KDSL_DEFINE_ARRAY(cfloat, kdsl_cfloat, KDSL_CFLOAT, 0)
KDSL_DEFINE_ARRAY(cdouble, kdsl_cdouble, KDSL_CDOUBLE, 0)

/* kdsl_int2 to kdsl_double4, with the members x, y, z and w. */
KDSL_DEFINE_VECTORS(int, int32_t, KDSL_INT)
KDSL_DEFINE_VECTORS(uint, uint32_t, KDSL_UINT)
KDSL_DEFINE_VECTORS(float, float, KDSL_FLOAT)
KDSL_DEFINE_VECTORS(double, double, KDSL_DOUBLE)

/** kdsl_run, for a descriptor that outlives the queue's device. */
static inline kdsl_status kdsl_descriptor_run(kdsl_queue *queue,
                                              const kdsl_kernel_descriptor *descriptor,
                                              const kdsl_argument *arguments, size_t count) {
    kdsl_kernel *kernel = NULL;
    kdsl_status status = KDSL_OK;
    if (queue) status = kdsl_device_kernel(kdsl_queue_device(queue), descriptor, &kernel);
    return status != KDSL_OK ? status : kdsl_run(queue, kernel, arguments, count);
}

/** kdsl_launch_prepare, likewise. */
static inline kdsl_status kdsl_descriptor_prepare(kdsl_queue *queue,
                                                  const kdsl_kernel_descriptor *descriptor,
                                                  const kdsl_argument *arguments, size_t count,
                                                  kdsl_launch **launch) {
    kdsl_kernel *kernel = NULL;
    kdsl_status status = KDSL_OK;
    if (launch) *launch = NULL;
    if (queue) status = kdsl_device_kernel(kdsl_queue_device(queue), descriptor, &kernel);
    return status != KDSL_OK ? status
                             : kdsl_launch_prepare(queue, kernel, arguments, count, launch);
}

#endif
