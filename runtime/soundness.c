/* Tells whether a descriptor that was loaded is one that the runtime and hosts can rely on.
 *
 * The checksum finds accidents. This keeps what passes it from leading anyone out of bounds on the
 * host; what its device code does cannot be checked. */
#include "soundness.h"

#include "private.h"

static bool is_sound_type(const kdsl_type *type);

static bool is_sound_field(const kdsl_field *field, const kdsl_type *owner) {
    if (!field->name || field->rank > KDSL_MAX_RANK || !is_sound_type(field->type)) return false;
    uint32_t end = field->type->size;
    for (uint32_t axis = 0; axis < field->rank; axis++)
        if (__builtin_mul_overflow(end, field->shape[axis], &end)) return false;
    return !__builtin_add_overflow(end, field->offset, &end) && end <= owner->size;
}

static bool is_sound_type(const kdsl_type *type) {
    if (!type->name || !type->size || __builtin_popcount(type->alignment) != 1) return false;
    if (type->kind != KDSL_STRUCT) {
        const kdsl_type *number = kdsl_number_type(type->kind);
        return number && type->lanes <= 4 && type->size == number->size * type->lanes &&
               !type->field_count;
    }
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!is_sound_field(&type->fields[i], type)) return false;
    return type->lanes == 1;
}

static bool is_sound_step(const kdsl_step *step, const kdsl_kernel_descriptor *kernel) {
    if (step->operation == KDSL_PUSH_EXTENT) return step->index < kernel->extent_count;
    if (step->operation != KDSL_PUSH_SCALAR) return (unsigned)step->operation <= KDSL_EQUAL;
    if (step->index >= kernel->parameter_count || (unsigned)step->kind > KDSL_ULONG) return false;
    const kdsl_parameter *parameter = &kernel->parameters[step->index];
    return parameter->role == KDSL_BY_VALUE && step->value >= 0 &&
           step->value <= (int64_t)parameter->type->size - kdsl_number_type(step->kind)->size;
}

static bool are_sound_formulas(const kdsl_formula *formulas, uint32_t count,
                               const kdsl_kernel_descriptor *kernel) {
    for (uint32_t i = 0; i < count; i++) {
        if (!formulas[i].text || !formulas[i].step_count) return false;
        for (uint32_t k = 0; k < formulas[i].step_count; k++)
            if (!is_sound_step(&formulas[i].steps[k], kernel)) return false;
    }
    return true;
}

static bool is_sound_parameter(const kdsl_parameter *parameter,
                               const kdsl_kernel_descriptor *kernel) {
    return parameter->name && (unsigned)parameter->role <= KDSL_REDUCTION &&
           parameter->rank <= KDSL_MAX_RANK && is_sound_type(parameter->type) &&
           are_sound_formulas(parameter->shape, parameter->rank, kernel);
}

static bool is_sound_variant(const kdsl_variant *variant, const kdsl_kernel_descriptor *kernel) {
    for (uint32_t i = 0; i < variant->fault_site_count; i++)
        if (!variant->fault_sites[i].file || !variant->fault_sites[i].message) return false;
    for (uint32_t i = 0; i < variant->binary_count; i++)
        if (!variant->binaries[i].size) return false;
    return variant->name && variant->entry && (unsigned)variant->target < KDSL_TARGET_COUNT &&
           variant->block_size && variant->items_per_block &&
           (!variant->finish_entry || variant->finish_block_size) &&
           are_sound_formulas(variant->conditions, variant->condition_count, kernel);
}

bool descriptor_is_sound(const kdsl_kernel_descriptor *kernel) {
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        if (!is_sound_parameter(&kernel->parameters[i], kernel)) return false;
    for (uint32_t i = 0; i < kernel->extent_count; i++)
        if (!kernel->extent_names[i]) return false;
    for (uint32_t i = 0; i < kernel->variant_count; i++)
        if (!is_sound_variant(&kernel->variants[i], kernel)) return false;
    return kernel->name && kernel->file &&
           are_sound_formulas(kernel->ranges, kernel->range_count, kernel);
}
