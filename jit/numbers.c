/* Converts one number to another kind, at any alignment. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "values.h"

typedef union {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float floats[2];
    double doubles[2];
} Stored;

/* An integer of either signedness. */
typedef struct {
    bool negative;
    uint64_t bits;
} Whole;

Category category_of(kdsl_kind kind) {
    return kind == KDSL_BOOL     ? TRUTH
           : kind <= KDSL_ULONG  ? INTEGER
           : kind <= KDSL_DOUBLE ? REAL
           : kind < KDSL_STRUCT  ? COMPLEX
                                 : AGGREGATE;
}

bool is_single(kdsl_kind kind) {
    return kind == KDSL_FLOAT || kind == KDSL_CFLOAT;
}

static Whole from_signed(int64_t value) {
    return (Whole){value < 0, (uint64_t)value};
}

static Whole whole_of(kdsl_kind kind, Stored number) {
    switch (kind) {
    case KDSL_BOOL: return from_signed(number.u8 != 0);
    case KDSL_CHAR: return from_signed(number.i8);
    case KDSL_UCHAR: return from_signed(number.u8);
    case KDSL_SHORT: return from_signed(number.i16);
    case KDSL_USHORT: return from_signed(number.u16);
    case KDSL_INT: return from_signed(number.i32);
    case KDSL_UINT: return from_signed(number.u32);
    case KDSL_LONG: return from_signed(number.i64);
    default: return (Whole){false, number.u64};
    }
}

static kdsl_status store_whole(kdsl_kind kind, Whole value, Stored *number) {
    static const struct {
        int64_t least;
        uint64_t most;
    } ranges[] = {[KDSL_BOOL] = {0, 1},
                  [KDSL_CHAR] = {INT8_MIN, INT8_MAX},
                  [KDSL_UCHAR] = {0, UINT8_MAX},
                  [KDSL_SHORT] = {INT16_MIN, INT16_MAX},
                  [KDSL_USHORT] = {0, UINT16_MAX},
                  [KDSL_INT] = {INT32_MIN, INT32_MAX},
                  [KDSL_UINT] = {0, UINT32_MAX},
                  [KDSL_LONG] = {INT64_MIN, INT64_MAX},
                  [KDSL_ULONG] = {0, UINT64_MAX}};
    const kdsl_type *type = kdsl_number_type(kind);
    if (value.negative ? (int64_t)value.bits < ranges[kind].least : value.bits > ranges[kind].most)
        return fail(KDSL_ERROR_ARGUMENT, "%s%" PRIu64 " does not fit in %s",
                    value.negative ? "-" : "", value.negative ? -value.bits : value.bits,
                    type->name);
    switch (type->size) {
    case 1: number->u8 = (uint8_t)value.bits; break;
    case 2: number->u16 = (uint16_t)value.bits; break;
    case 4: number->u32 = (uint32_t)value.bits; break;
    default: number->u64 = value.bits;
    }
    return KDSL_OK;
}

static kdsl_status from_whole(kdsl_kind kind, Whole value, Stored *number) {
    if (category_of(kind) <= INTEGER) return store_whole(kind, value, number);
    if (is_single(kind))
        number->floats[0] = value.negative ? (float)(int64_t)value.bits : (float)value.bits;
    else
        number->doubles[0] = value.negative ? (double)(int64_t)value.bits : (double)value.bits;
    return KDSL_OK;
}

/* Only untyped numbers become integers (1e6) or lose precision here. */
static kdsl_status from_parts(kdsl_kind kind, const double parts[2], Stored *number) {
    const char *name = kdsl_number_type(kind)->name;
    if (category_of(kind) <= INTEGER) {
        if (!(parts[0] >= -0x1p53 && parts[0] <= 0x1p53) || (double)(int64_t)parts[0] != parts[0])
            return fail(KDSL_ERROR_ARGUMENT,
                        "a real number (double) does not convert to %s unless it is exactly whole",
                        name);
        return store_whole(kind, from_signed((int64_t)parts[0]), number);
    }
    for (int i = 0; i < 2; i++) {
        if (!is_single(kind)) {
            number->doubles[i] = parts[i];
        } else if (isinf(number->floats[i] = (float)parts[i]) && !isinf(parts[i])) {
            return fail(KDSL_ERROR_ARGUMENT, "a number is too large for %s", name);
        }
    }
    return KDSL_OK;
}

kdsl_status convert_number(kdsl_kind to_kind, void *to, kdsl_kind from_kind, const void *from) {
    Stored source = {.doubles = {0, 0}}, result = source;
    memcpy(&source, from, kdsl_number_type(from_kind)->size);
    if (category_of(from_kind) <= INTEGER)
        TRY(from_whole(to_kind, whole_of(from_kind, source), &result));
    else if (is_single(from_kind))
        TRY(from_parts(to_kind, (double[]){source.floats[0], source.floats[1]}, &result));
    else
        TRY(from_parts(to_kind, source.doubles, &result));
    memcpy(to, &result, kdsl_number_type(to_kind)->size);
    return KDSL_OK;
}
