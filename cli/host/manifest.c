/* The manifest: descriptors as JSON, field for field, without their device code.
 *
 * Jansson fails on a null member, so a failure anywhere reaches the top as a null. */
#include <jansson.h>

#include "host.h"
#include "process.h"

enum { MANIFEST_VERSION = 1 };

typedef json_t *ItemPacker(const void *item);

static json_t *pack_array(const void *items, size_t count, size_t size, ItemPacker *pack) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(array, pack((const char *)items + i * size)) != 0) {
            json_decref(array);
            return NULL;
        }
    return array;
}

#define PACK_ARRAY(items, count, pack) pack_array((items), (count), sizeof *(items), (pack))

static json_t *pack_extent(const void *item) {
    return json_integer(*(const uint32_t *)item);
}

static json_t *pack_name(const void *item) {
    return json_string(*(const char *const *)item);
}

static json_t *pack_type(const kdsl_type *type);

static json_t *pack_field(const void *item) {
    const kdsl_field *field = item;
    return json_pack("{ss sI so so}", "name", field->name, "offset", (json_int_t)field->offset,
                     "shape", PACK_ARRAY(field->shape, field->rank, pack_extent), "type",
                     pack_type(field->type));
}

static json_t *pack_type(const kdsl_type *type) {
    return json_pack("{ss ss sI sI sI so}", "name", type->name, "kind", kind_name(type->kind),
                     "lanes", (json_int_t)type->lanes, "size", (json_int_t)type->size, "alignment",
                     (json_int_t)type->alignment, "fields",
                     PACK_ARRAY(type->fields, type->field_count, pack_field));
}

static json_t *pack_step(const void *item) {
    const kdsl_step *step = item;
    const char *name = operation_name(step->operation);
    json_int_t index = step->index, value = step->value;
    switch (step->operation) {
    case KDSL_PUSH_CONSTANT: return json_pack("{ss sI}", "operation", name, "value", value);
    case KDSL_PUSH_EXTENT: return json_pack("{ss sI}", "operation", name, "index", index);
    case KDSL_PUSH_SCALAR:
        return json_pack("{ss sI ss sI}", "operation", name, "index", index, "kind",
                         kind_name(step->kind), "value", value);
    default: return json_pack("{ss}", "operation", name);
    }
}

static json_t *pack_formula(const void *item) {
    const kdsl_formula *formula = item;
    return json_pack("{ss so}", "text", formula->text, "steps",
                     PACK_ARRAY(formula->steps, formula->step_count, pack_step));
}

static json_t *pack_parameter(const void *item) {
    const kdsl_parameter *parameter = item;
    return json_pack("{ss ss so so}", "name", parameter->name, "role", role_name(parameter->role),
                     "type", pack_type(parameter->type), "shape",
                     PACK_ARRAY(parameter->shape, parameter->rank, pack_formula));
}

static json_t *pack_needs(uint32_t needs) {
    const char *names[32];
    size_t count = 0;
    for (unsigned bit = 0; need_name(bit); bit++)
        if (needs >> bit & 1) names[count++] = need_name(bit);
    return PACK_ARRAY(names, count, pack_name);
}

static json_t *pack_fault_site(const void *item) {
    const kdsl_fault_site *site = item;
    return json_pack("{ss sI sI ss}", "file", site->file, "line", (json_int_t)site->line, "column",
                     (json_int_t)site->column, "message", site->message);
}

/* clang-format off */

static json_t *pack_variant(const void *item) {
    const kdsl_variant *variant = item;
    return json_pack("{ss ss so so ss ss? sI sI sI sI sI sI sI sI so}",
        "name", variant->name,
        "target", target_name(variant->target),
        "needs", pack_needs(variant->needs),
        "conditions", PACK_ARRAY(variant->conditions, variant->condition_count, pack_formula),
        "entry", variant->entry,
        "finish_entry", variant->finish_entry,
        "block_size", (json_int_t)variant->block_size,
        "finish_block_size", (json_int_t)variant->finish_block_size,
        "items_per_block", (json_int_t)variant->items_per_block,
        "max_blocks", (json_int_t)variant->max_blocks,
        "scratch_per_block", (json_int_t)variant->scratch_per_block,
        "shared_size", (json_int_t)variant->shared_size,
        "private_size", (json_int_t)variant->private_size,
        "constant_size", (json_int_t)variant->constant_size,
        "fault_sites",
        PACK_ARRAY(variant->fault_sites, variant->fault_site_count, pack_fault_site));
}

static json_t *pack_kernel(const void *item) {
    const kdsl_kernel_descriptor *kernel = item;
    return json_pack("{ss ss sI so so so so}",
        "name", kernel->name,
        "file", kernel->file,
        "line", (json_int_t)kernel->line,
        "parameters", PACK_ARRAY(kernel->parameters, kernel->parameter_count, pack_parameter),
        "extents", PACK_ARRAY(kernel->extent_names, kernel->extent_count, pack_name),
        "ranges", PACK_ARRAY(kernel->ranges, kernel->range_count, pack_formula),
        "variants", PACK_ARRAY(kernel->variants, kernel->variant_count, pack_variant));
}

/* clang-format on */

void write_manifest(FILE *out, const HostModule *module) {
    json_t *manifest = json_pack("{si so}", "version", MANIFEST_VERSION, "kernels",
                                 PACK_ARRAY(module->kernels, module->kernel_count, pack_kernel));
    if (!manifest) die("cannot make the manifest: a file's name is not UTF-8, or memory ran out");
    if (json_dumpf(manifest, out, JSON_INDENT(2)) != 0 && !ferror(out)) die("out of memory");
    json_decref(manifest);
    fputc('\n', out);
}
