/* The built-in types, and the layout of the rest. */
#include "ir/type.h"

#define SCALAR(kind, name, size) [TYPE_##kind] = {TYPE_##kind, name, size, size, .count = 0}
#define PARTS(kind, name, part, part_size, parts)                        \
    {                                                                    \
        kind, name, (parts) * (part_size), part_size, parts, TYPE(part), \
            .contents = 1 << TYPE_##part                                 \
    }
#define VECTOR_ROW(part, name, size)                                                              \
    {                                                                                             \
        PARTS(TYPE_VECTOR, name "2", part, size, 2), PARTS(TYPE_VECTOR, name "3", part, size, 3), \
            PARTS(TYPE_VECTOR, name "4", part, size, 4)                                           \
    }

const Type basic_types[] = {
    SCALAR(BOOL, "bool", 1),
    SCALAR(CHAR, "char", 1),
    SCALAR(UCHAR, "uchar", 1),
    SCALAR(SHORT, "short", 2),
    SCALAR(USHORT, "ushort", 2),
    SCALAR(INT, "int", 4),
    SCALAR(UINT, "uint", 4),
    SCALAR(LONG, "long", 8),
    SCALAR(ULONG, "ulong", 8),
    SCALAR(FLOAT, "float", 4),
    SCALAR(DOUBLE, "double", 8),
    [TYPE_CFLOAT] = PARTS(TYPE_CFLOAT, "cfloat", FLOAT, 4, 2),
    [TYPE_CDOUBLE] = PARTS(TYPE_CDOUBLE, "cdouble", DOUBLE, 8, 2),
    SCALAR(VOID, "void", 0),
    SCALAR(ERROR, "?", 1),
};

static const Type vector_types[][3] = {
    VECTOR_ROW(FLOAT, "float", 4),
    VECTOR_ROW(DOUBLE, "double", 8),
    VECTOR_ROW(INT, "int", 4),
    VECTOR_ROW(UINT, "uint", 4),
};

const Type *integer_type(unsigned size, bool is_signed) {
    return &basic_types[TYPE_CHAR + 2 * __builtin_ctz(size) + !is_signed];
}

const Type *complex_of(const Type *real) {
    return element_of(real) == TYPE(FLOAT) ? TYPE(CFLOAT) : TYPE(CDOUBLE);
}

const Type *vector_of(const Type *element, unsigned count) {
    for (size_t k = 0; k < COUNT_OF(vector_types) && count >= 2 && count <= 4; k++)
        if (vector_types[k][0].element == element) return &vector_types[k][count - 2];
    return NULL;
}

const Type *builtin_type_named(const char *name) {
    for (const Type *type = basic_types; type <= TYPE(VOID); type++)
        if (type->name && same_string(type->name, name)) return type;
    for (size_t k = 0; k < COUNT_OF(vector_types); k++)
        for (size_t lanes = 0; lanes < 3; lanes++)
            if (same_string(vector_types[k][lanes].name, name)) return &vector_types[k][lanes];
    return NULL;
}

static uint64_t elements_in(const Type *type) {
    return type->all_elements ? type->all_elements : 1;
}

const Type *array_of(Arena *arena, const Type *element, int64_t length) {
    if (length > MAX_OBJECT_SIZE / element->size) return NULL;
    uint32_t *shape = NEW_ARRAY(arena, uint32_t, element->rank + 1);
    shape[0] = (uint32_t)length;
    for (uint32_t axis = 0; axis < element->rank; axis++) shape[axis + 1] = element->shape[axis];

    Type *array = NEW(arena, Type);
    *array = (Type){
        .kind = TYPE_ARRAY,
        .size = shape[0] * element->size,
        .alignment = element->alignment,
        .count = shape[0] * (element->rank ? element->count : 1),
        .element = element->rank ? element->element : element,
        .rank = element->rank + 1,
        .shape = shape,
        .contents = 1U << element->kind | element->contents,
        .all_elements = shape[0] * elements_in(element),
        .all_fields = element->all_fields,
        .depth = element->depth,
    };
    Text name = {.arena = arena};
    text_add(&name, array->element->name);
    for (uint32_t axis = 0; axis < array->rank; axis++) text_printf(&name, "[%u]", shape[axis]);
    array->name = text_string(&name);
    return array;
}

static uint64_t round_up(uint64_t size, uint32_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

Type *struct_of(Arena *arena, const char *name, Field *fields, uint32_t count) {
    Type *type = NEW(arena, Type);
    *type = (Type){TYPE_STRUCT, name, .alignment = 1, .count = count, .fields = fields};
    uint64_t end = 0;
    for (uint32_t k = 0; k < count; k++) {
        const Type *field = fields[k].type;
        end = round_up(end, field->alignment);
        fields[k].offset = (uint32_t)end;
        end += field->size;
        *map_name_slot(arena, &type->field_places, fields[k].name) = &fields[k];
        type->all_elements += elements_in(field);
        type->all_fields += 1 + field->all_fields;
        if (field->alignment > type->alignment) type->alignment = field->alignment;
        if (field->depth >= type->depth) type->depth = field->depth + 1;
        type->contents |= 1U << field->kind | field->contents;
    }
    type->size = end > MAX_OBJECT_SIZE ? UINT32_MAX : (uint32_t)round_up(end, type->alignment);
    return type;
}

const char *struct_excess(Arena *arena, const Type *type) {
    if (type->size > MAX_OBJECT_SIZE)
        return string_printf(arena, "is over %d MiB, the limit", MAX_OBJECT_SIZE >> 20);
    if (type->depth > MAX_STRUCT_DEPTH)
        return string_printf(arena, "nests structs more than %d deep, the limit", MAX_STRUCT_DEPTH);
    if (type->all_fields <= MAX_FIELDS) return NULL;
    return string_printf(arena, "has more than %d fields in all, the limit", MAX_FIELDS);
}

const Type *part_type(const Type *type, unsigned index) {
    return type->fields ? type->fields[index].type : type->element;
}

uint32_t part_offset(const Type *type, unsigned index) {
    return type->fields ? type->fields[index].offset : index * type->element->size;
}

const char *part_name(const Type *type, unsigned index) {
    static const char *const components[] = {"x", "y", "z", "w"};
    if (type_is(type, COMPLEXES)) return index ? "im" : "re";
    return type->fields ? type->fields[index].name : components[index];
}

unsigned part_named(const Type *type, const char *name) {
    if (type->fields) {
        const Field *field = map_find_name(&type->field_places, name);
        return field ? (unsigned)(field - type->fields) : type->count;
    }
    unsigned index = type->rank ? type->count : 0;
    while (index < type->count && !same_string(part_name(type, index), name)) index++;
    return index;
}

int64_t type_minimum(const Type *type) {
    return type_is(type, SIGNED) ? -type_maximum(type) - 1 : 0;
}

int64_t type_maximum(const Type *type) {
    if (type == TYPE(BOOL)) return 1;
    if (type->size == 8) return INT64_MAX;
    return (INT64_C(1) << (bit_count(type) - type_is(type, SIGNED))) - 1;
}

bool type_holds(const Type *wide, const Type *narrow) {
    return wide == narrow || (narrow != TYPE(ULONG) && type_minimum(wide) <= type_minimum(narrow) &&
                              type_maximum(wide) >= type_maximum(narrow));
}
