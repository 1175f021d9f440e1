/* A compiled kernel as plain data: its signature, its launch rule and its device code.
 *
 * The translator writes descriptors and the runtime reads them. JIT modules, generated launchers,
 * saved modules and manifests all carry this one description.
 *
 * An entry point takes, in order:
 *   1. each parameter: a device pointer for arrays and reductions, the value itself otherwise;
 *   2. each extent, as a 64-bit integer;
 *   3. a pointer to a zeroed kdsl_fault_record, which may be null;
 *   4. a pointer to scratch memory, only if the variant has a finish_entry. */
#ifndef KDSL_DESCRIPTOR_H
#define KDSL_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

#define KDSL_MAX_RANK 8

/** No extent, range, or product of a kernel's ranges may exceed this: proofs rely on it. */
#define KDSL_MAX_EXTENT (INT64_C(1) << 48)

typedef enum kdsl_target {
    KDSL_TARGET_CUDA,
    KDSL_TARGET_OPENCL,
    KDSL_TARGET_COUNT /**< not a target */
} kdsl_target;

/* ---- Types ---- */

typedef enum kdsl_kind {
    KDSL_BOOL,
    KDSL_CHAR,
    KDSL_UCHAR,
    KDSL_SHORT,
    KDSL_USHORT,
    KDSL_INT,
    KDSL_UINT,
    KDSL_LONG,
    KDSL_ULONG,
    KDSL_FLOAT,
    KDSL_DOUBLE,
    KDSL_CFLOAT,
    KDSL_CDOUBLE,
    KDSL_STRUCT
} kdsl_kind;

typedef struct kdsl_field kdsl_field;

/** The type of a value or of one array element. Enums appear as their integer type. */
typedef struct kdsl_type {
    const char *name; /**< as KDSL spells it: "float4", "Step" */
    kdsl_kind kind;   /**< for a vector, that of a component */
    uint32_t lanes;   /**< 2 to 4 for a vector, otherwise 1 */
    uint32_t size, alignment;
    uint32_t field_count;
    const kdsl_field *fields;
    const char *c_header; /**< for a struct imported from C, the path of the header; else null */
    const char *c_name;   /**< and its name there: "Step" or "struct step" */
} kdsl_type;

struct kdsl_field {
    const char *name;
    const kdsl_type *type;
    uint32_t offset;
    uint32_t rank; /**< 0 unless the field is an array */
    uint32_t shape[KDSL_MAX_RANK];
};

/* ---- Formulas: integer expressions that the host evaluates at launch ---- */

typedef enum kdsl_operation {
    KDSL_PUSH_CONSTANT, /**< `value` */
    KDSL_PUSH_EXTENT,   /**< extent number `index` */
    KDSL_PUSH_SCALAR,   /**< the integer of `kind` at byte `value` of by-value parameter `index` */
    /* The rest pop b, then a, and push the result. */
    KDSL_ADD,
    KDSL_SUBTRACT,
    KDSL_MULTIPLY,
    KDSL_DIVIDE, /**< towards zero */
    KDSL_REMAINDER,
    KDSL_FLOOR_DIVIDE,
    KDSL_CEIL_DIVIDE,
    KDSL_MODULO, /**< with the sign of b */
    KDSL_MINIMUM,
    KDSL_MAXIMUM,
    KDSL_SHIFT_LEFT, /**< the count is masked to 0..63 */
    KDSL_SHIFT_RIGHT,
    KDSL_BIT_AND,
    KDSL_BIT_OR,
    KDSL_BIT_XOR,
    KDSL_LESS, /**< comparisons give 0 or 1 */
    KDSL_LESS_EQUAL,
    KDSL_EQUAL
} kdsl_operation;

typedef struct kdsl_step {
    kdsl_operation operation;
    uint32_t index;
    kdsl_kind kind;
    int64_t value;
} kdsl_step;

#define KDSL_MAX_FORMULA_DEPTH 64

/** A postfix program over signed 64-bit integers. Overflow or a zero divisor leaves it without a
 * value: an error in an extent or a range, and false in a condition. */
typedef struct kdsl_formula {
    const char *text; /**< the same in infix, for messages */
    uint32_t step_count;
    const kdsl_step *steps;
} kdsl_formula;

/* ---- Kernels ---- */

typedef enum kdsl_role {
    KDSL_BY_VALUE,
    KDSL_INPUT,    /**< a const array */
    KDSL_OUTPUT,   /**< an array that may be read and written */
    KDSL_REDUCTION /**< one element, overwritten with the result */
} kdsl_role;

typedef struct kdsl_parameter {
    const char *name;
    kdsl_role role;
    const kdsl_type *type;
    uint32_t rank;
    /** One formula an axis. One that is a lone KDSL_PUSH_EXTENT can fix that extent. */
    const kdsl_formula *shape;
} kdsl_parameter;

/** Written by the first item that fails a check. */
typedef struct kdsl_fault_record {
    uint32_t site; /**< 1 + an index into the variant's fault_sites; 0 while all is well */
    uint32_t padding;
    int64_t value, bound;
} kdsl_fault_record;

typedef struct kdsl_fault_site {
    const char *file;
    uint32_t line, column;
    /** "{value}", "{unsigned}" (the value again) and "{bound}" stand for the record's numbers. */
    const char *message;
} kdsl_fault_site;

/** What a variant asks of the device and of the arguments. */
enum {
    KDSL_NEEDS_DOUBLES = 1 << 0,
    KDSL_NEEDS_WIDE_ATOMICS = 1 << 1, /**< 64-bit compare-and-swap */
    KDSL_NEEDS_DISJOINT = 1 << 2,     /**< no written buffer overlaps another buffer */
    KDSL_NEEDS_ALIGNED = 1 << 3,      /**< every array starts on a multiple of 16 bytes */
    KDSL_NEEDS_BARRIERS = 1 << 4,     /**< which PoCL miscompiles */
    /** In their place, for PoCL alone: launch one thread a block, which does the work of all. */
    KDSL_NEEDS_SERIAL = 1 << 5,
    KDSL_NEEDS_EXACT_FLOATS = 1 << 6, /**< subnormals, and correctly rounded / and sqrt */
    KDSL_NEEDS_NO_DOUBLES = 1 << 7    /**< a soft stand-in, for devices without them alone */
};

/** Machine code for one CUDA architecture. */
typedef struct kdsl_binary {
    uint32_t architecture; /**< 90 for sm_90 */
    uint64_t size;
    const unsigned char *bytes;
} kdsl_binary;

/** One way to run a kernel. With `items` the product of the kernel's ranges, launch `entry` on
 * min(ceil(items / items_per_block), max_blocks) blocks of block_size threads, in one dimension,
 * unless that is none. Then launch `finish_entry`, if there is one, on one block of
 * finish_block_size threads with the same arguments, even when there were no items. */
typedef struct kdsl_variant {
    const char *name; /**< "fast" or "general", perhaps after "soft " and "serial " */
    kdsl_target target;
    uint32_t needs;
    uint32_t condition_count;
    const kdsl_formula *conditions; /**< each must be non-zero */

    const char *entry, *finish_entry;
    uint32_t block_size, finish_block_size, items_per_block;
    uint32_t max_blocks;        /**< 0: the launch must cover every item, or be refused */
    uint32_t scratch_per_block; /**< bytes, which need no clearing */
    uint64_t shared_size, private_size, constant_size; /**< bytes a block, a thread, in all */

    uint32_t fault_site_count; /**< with none, the fault record is never written */
    const kdsl_fault_site *fault_sites;

    const char *source;
    uint32_t binary_count;
    const kdsl_binary *binaries;
} kdsl_variant;

typedef struct kdsl_kernel_descriptor {
    const char *name; /**< "norm2", or "solve<float>" for an instance of a template */
    const char *file;
    uint32_t line;
    uint32_t first_double_line; /**< the first line that needs doubles; 0 if none does */

    uint32_t parameter_count;
    const kdsl_parameter *parameters;
    uint32_t extent_count;
    const char *const *extent_names;
    uint32_t range_count; /**< the `over` clause; no range may be negative */
    const kdsl_formula *ranges;

    /** Best first: use the first for the device's target whose needs and conditions hold. */
    uint32_t variant_count;
    const kdsl_variant *variants;
} kdsl_kernel_descriptor;

#endif
