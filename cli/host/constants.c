/* The names of descriptors' constants, which manifests use as they are and C in upper case. */
#include "host.h"

const char *target_name(kdsl_target target) {
    static const char *const names[KDSL_TARGET_COUNT] = {
        [KDSL_TARGET_CUDA] = "cuda",
        [KDSL_TARGET_OPENCL] = "opencl",
    };
    return names[target];
}

const char *kind_name(kdsl_kind kind) {
    static const char *const names[] = {"bool",   "char",   "uchar",   "short", "ushort",
                                        "int",    "uint",   "long",    "ulong", "float",
                                        "double", "cfloat", "cdouble", "struct"};
    _Static_assert(sizeof names / sizeof *names == KDSL_STRUCT + 1, "a name for each kind");
    return names[kind];
}

const char *role_name(kdsl_role role) {
    static const char *const names[] = {"by_value", "input", "output", "reduction"};
    return names[role];
}

const char *operation_name(kdsl_operation operation) {
    static const char *const names[] = {
        "push_constant", "push_extent", "push_scalar",  "add",         "subtract", "multiply",
        "divide",        "remainder",   "floor_divide", "ceil_divide", "modulo",   "minimum",
        "maximum",       "shift_left",  "shift_right",  "bit_and",     "bit_or",   "bit_xor",
        "less",          "less_equal",  "equal"};
    _Static_assert(sizeof names / sizeof *names == KDSL_EQUAL + 1, "a name for each operation");
    return names[operation];
}

const char *need_name(unsigned bit) {
    static const char *const names[] = {"doubles",  "wide_atomics", "disjoint",     "aligned",
                                        "barriers", "serial",       "exact_floats", "no_doubles"};
    return bit < sizeof names / sizeof *names ? names[bit] : NULL;
}
