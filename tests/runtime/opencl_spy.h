/* Stands between the runtime and OpenCL, for tests that link the runtime's objects. */
#ifndef KDSL_TESTS_OPENCL_SPY_H
#define KDSL_TESTS_OPENCL_SPY_H

/* From now on, counts the references that the runtime takes and gives back, and its builds. */
void spy_on_opencl(void);

extern long opencl_references, opencl_builds;

/* Of the calls that make, retain or build an object, the one that takes this to zero fails. */
extern long opencl_calls_left;

#endif
