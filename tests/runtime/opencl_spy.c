/* Replaces entries of the runtime's table of OpenCL functions. */
#include "opencl_spy.h"

#include "opencl_api.h"

long opencl_references, opencl_builds, opencl_calls_left;

static OpenCL real;

#define SPREAD(...) __VA_ARGS__

/* X(name, result, parameters, arguments), without the last, for the error. */
#define CREATORS(X)                                                                              \
    X(clCreateContext, cl_context,                                                               \
      (const cl_context_properties *p, cl_uint n, const cl_device_id *d, Notify *f, void *u),    \
      (p, n, d, f, u))                                                                           \
    X(clCreateCommandQueue, cl_command_queue,                                                    \
      (cl_context c, cl_device_id d, cl_command_queue_properties p), (c, d, p))                  \
    X(clCreateBuffer, cl_mem, (cl_context c, cl_mem_flags f, size_t n, void *h), (c, f, n, h))   \
    X(clCreateSubBuffer, cl_mem,                                                                 \
      (cl_mem m, cl_mem_flags f, cl_buffer_create_type t, const void *r), (m, f, t, r))          \
    X(clCreateProgramWithSource, cl_program,                                                     \
      (cl_context c, cl_uint n, const char **s, const size_t *l), (c, n, s, l))                  \
    X(clCreateProgramWithBinary, cl_program,                                                     \
      (cl_context c, cl_uint n, const cl_device_id *d, const size_t *l, const unsigned char **b, \
       cl_int *s),                                                                               \
      (c, n, d, l, b, s))                                                                        \
    X(clCreateKernel, cl_kernel, (cl_program p, const char *name), (p, name))

/* X(name, parameters, arguments, what a success does) */
#define OTHERS(X)                                                                         \
    X(clRetainContext, (cl_context c), (c), opencl_references++)                          \
    X(clRetainCommandQueue, (cl_command_queue q), (q), opencl_references++)               \
    X(clRetainMemObject, (cl_mem m), (m), opencl_references++)                            \
    X(clEnqueueMarkerWithWaitList,                                                        \
      (cl_command_queue q, cl_uint n, const cl_event *w, cl_event *e), (q, n, w, e),      \
      opencl_references++)                                                                \
    X(clEnqueueNDRangeKernel,                                                             \
      (cl_command_queue q, cl_kernel k, cl_uint d, const size_t *o, const size_t *g,      \
       const size_t *l, cl_uint n, const cl_event *w, cl_event *e),                       \
      (q, k, d, o, g, l, n, w, e), opencl_references += e != NULL)                        \
    X(clBuildProgram,                                                                     \
      (cl_program p, cl_uint n, const cl_device_id *d, const char *o, Built *f, void *u), \
      (p, n, d, o, f, u), opencl_builds++)

/* X(name, type, its change to the count). These cannot fail on a valid object. */
#define COUNTERS(X)                                \
    X(clRetainEvent, cl_event, 1)                  \
    X(clReleaseEvent, cl_event, -1)                \
    X(clReleaseContext, cl_context, -1)            \
    X(clReleaseCommandQueue, cl_command_queue, -1) \
    X(clReleaseMemObject, cl_mem, -1)              \
    X(clReleaseProgram, cl_program, -1)            \
    X(clReleaseKernel, cl_kernel, -1)

typedef void Notify(const char *, const void *, size_t, void *);
typedef void Built(cl_program, void *);

#define CREATOR(name, Result, parameters, arguments)                                   \
    static Result spy_##name(SPREAD parameters, cl_int *error) {                       \
        if (error) *error = CL_OUT_OF_HOST_MEMORY;                                     \
        Result made = --opencl_calls_left ? real.name(SPREAD arguments, error) : NULL; \
        opencl_references += made != NULL;                                             \
        return made;                                                                   \
    }

#define OTHER(name, parameters, arguments, effect)                                        \
    static cl_int spy_##name parameters {                                                 \
        cl_int error = --opencl_calls_left ? real.name arguments : CL_OUT_OF_HOST_MEMORY; \
        if (!error) (effect);                                                             \
        return error;                                                                     \
    }

#define COUNTER(name, Type, change)         \
    static cl_int spy_##name(Type object) { \
        opencl_references += (change);      \
        return real.name(object);           \
    }

CREATORS(CREATOR)
OTHERS(OTHER)
COUNTERS(COUNTER)

void spy_on_opencl(void) {
    kdsl_target_probe(KDSL_TARGET_OPENCL); /* fills the table */
    real = opencl;
#define REPLACE(name, ...) opencl.name = spy_##name;
    CREATORS(REPLACE)
    OTHERS(REPLACE)
    COUNTERS(REPLACE)
}
