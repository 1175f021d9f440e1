/* The launchers' source: each descriptor as constant data, and the functions that launch it. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "paths.h"
#include "spelling.h"

enum { BYTES_PER_LINE = 24 };

/* ---- Pieces of an initialiser. Each ends with a comma. ---- */

static void write_characters(FILE *out, const char *text, size_t length) {
    fputc('"', out);
    for (const char *at = text; at < text + length; at++) {
        bool could_be_trigraph = *at == '?' && at > text && at[-1] == '?';
        if (*at == '"' || *at == '\\' || could_be_trigraph)
            fprintf(out, "\\%c", *at);
        else if (*at == '\n')
            fputs("\\n", out);
        else if (*at >= ' ' && *at <= '~')
            putc_unlocked(*at, out);
        else
            fprintf(out, "\\%03o", (unsigned char)*at);
    }
    fputc('"', out);
}

static void write_string(FILE *out, const char *field, const char *text) {
    if (!text) return;
    if (field) fprintf(out, " .%s = ", field);
    write_characters(out, text, strlen(text));
    fputc(',', out);
}

static void write_number(FILE *out, const char *field, uint64_t number) {
    if (number) fprintf(out, " .%s = %" PRIu64 ",", field, number);
}

static void write_upper_case(FILE *out, const char *text) {
    while (*text) fputc(toupper((unsigned char)*text++), out);
}

static void write_constant(FILE *out, const char *field, const char *prefix, const char *name) {
    fprintf(out, " .%s = KDSL_%s", field, prefix);
    write_upper_case(out, name);
    fputc(',', out);
}

static void new_line(FILE *out, int depth) {
    fprintf(out, "\n%*s", 4 * depth - 1, "");
}

/* Opens an array and sets its count. C has no empty arrays, so none is left null. */
static bool open_array(FILE *out, int depth, const char *count_field, uint32_t count,
                       const char *field, const char *type) {
    if (count == 0) return false;
    new_line(out, depth);
    fprintf(out, " .%s = %" PRIu32 ", .%s = (const %s[]){", count_field, count, field, type);
    return true;
}

static void open_item(FILE *out, int depth) {
    new_line(out, depth);
    fputs(" {", out);
}

static void close_brace(FILE *out) {
    fputs(" },", out);
}

/* ---- Descriptors ---- */

static void write_type_reference(const Writer *writer, const kdsl_type *type) {
    fprintf(writer->out, " .type = &kdsl_type_%zu,", type_index(writer, type));
}

static void write_field(const Writer *writer, const kdsl_field *field) {
    FILE *out = writer->out;
    open_item(out, 2);
    write_string(out, "name", field->name);
    write_type_reference(writer, field->type);
    write_number(out, "offset", field->offset);
    write_number(out, "rank", field->rank);
    for (uint32_t axis = 0; axis < field->rank; axis++)
        fprintf(out, " .shape[%" PRIu32 "] = %" PRIu32 ",", axis, field->shape[axis]);
    close_brace(out);
}

static void write_type(const Writer *writer, size_t index) {
    FILE *out = writer->out;
    const kdsl_type *type = writer->types[index];
    fprintf(out, "\nstatic const kdsl_type kdsl_type_%zu = {", index);
    new_line(out, 1);
    write_string(out, "name", type->name);
    write_constant(out, "kind", "", kind_name(type->kind));
    write_number(out, "lanes", type->lanes);
    write_number(out, "size", type->size);
    write_number(out, "alignment", type->alignment);
    if (open_array(out, 1, "field_count", type->field_count, "fields", "kdsl_field")) {
        for (uint32_t i = 0; i < type->field_count; i++) write_field(writer, &type->fields[i]);
        close_brace(out);
    }
    fputs("\n};\n", out);
}

static void write_step(FILE *out, int depth, const kdsl_step *step) {
    open_item(out, depth);
    write_constant(out, "operation", "", operation_name(step->operation));
    write_number(out, "index", step->index);
    if (step->operation == KDSL_PUSH_SCALAR) write_constant(out, "kind", "", kind_name(step->kind));
    if (step->value == INT64_MIN)
        fputs(" .value = INT64_MIN,", out);
    else if (step->value)
        fprintf(out, " .value = %" PRId64 ",", step->value);
    close_brace(out);
}

static void write_formulas(FILE *out, int depth, const char *count_field, uint32_t count,
                           const char *field, const kdsl_formula *formulas) {
    if (!open_array(out, depth, count_field, count, field, "kdsl_formula")) return;
    for (const kdsl_formula *formula = formulas; formula < formulas + count; formula++) {
        open_item(out, depth + 1);
        write_string(out, "text", formula->text);
        open_array(out, depth + 2, "step_count", formula->step_count, "steps", "kdsl_step");
        for (uint32_t i = 0; i < formula->step_count; i++)
            write_step(out, depth + 3, &formula->steps[i]);
        close_brace(out);
        close_brace(out);
    }
    close_brace(out);
}

static void write_parameter(const Writer *writer, const kdsl_parameter *parameter) {
    FILE *out = writer->out;
    open_item(out, 2);
    write_string(out, "name", parameter->name);
    write_constant(out, "role", "", role_name(parameter->role));
    write_type_reference(writer, parameter->type);
    write_formulas(out, 3, "rank", parameter->rank, "shape", parameter->shape);
    close_brace(out);
}

static void write_needs(FILE *out, uint32_t needs) {
    if (!needs) return;
    const char *before = " .needs = ";
    for (unsigned bit = 0; need_name(bit); bit++) {
        if (!(needs >> bit & 1)) continue;
        fprintf(out, "%sKDSL_NEEDS_", before);
        write_upper_case(out, need_name(bit));
        before = " | ";
    }
    fputc(',', out);
}

static void write_fault_sites(FILE *out, const kdsl_variant *variant) {
    uint32_t count = variant->fault_site_count;
    if (!open_array(out, 3, "fault_site_count", count, "fault_sites", "kdsl_fault_site")) return;
    for (const kdsl_fault_site *site = variant->fault_sites; count--; site++) {
        open_item(out, 4);
        write_string(out, "file", site->file);
        write_number(out, "line", site->line);
        write_number(out, "column", site->column);
        write_string(out, "message", site->message);
        close_brace(out);
    }
    close_brace(out);
}

static void write_source(FILE *out, const char *source) {
    new_line(out, 3);
    fputs(" .source =", out);
    do {
        size_t length = strcspn(source, "\n");
        length += source[length] == '\n';
        new_line(out, 4);
        fputc(' ', out);
        write_characters(out, source, length);
        source += length;
    } while (*source);
    fputc(',', out);
}

/* Machine code is written as strings, which C compilers read far faster than lists of numbers. */
static void write_binaries(FILE *out, const kdsl_variant *variant) {
    uint32_t count = variant->binary_count;
    if (!open_array(out, 3, "binary_count", count, "binaries", "kdsl_binary")) return;
    for (const kdsl_binary *binary = variant->binaries; count--; binary++) {
        open_item(out, 4);
        write_number(out, "architecture", binary->architecture);
        write_number(out, "size", binary->size);
        fputs(" .bytes = (const unsigned char *)", out);
        for (uint64_t at = 0; at < binary->size; at += BYTES_PER_LINE) {
            uint64_t left = binary->size - at;
            fputc('\n', out);
            write_characters(out, (const char *)binary->bytes + at,
                             left < BYTES_PER_LINE ? left : BYTES_PER_LINE);
        }
        close_brace(out);
    }
    close_brace(out);
}

static void write_variant(FILE *out, const kdsl_variant *variant) {
    open_item(out, 2);
    write_string(out, "name", variant->name);
    write_constant(out, "target", "TARGET_", target_name(variant->target));
    write_needs(out, variant->needs);
    write_formulas(out, 3, "condition_count", variant->condition_count, "conditions",
                   variant->conditions);
    new_line(out, 3);
    write_string(out, "entry", variant->entry);
    write_string(out, "finish_entry", variant->finish_entry);
    new_line(out, 3);
    write_number(out, "block_size", variant->block_size);
    write_number(out, "finish_block_size", variant->finish_block_size);
    write_number(out, "items_per_block", variant->items_per_block);
    write_number(out, "max_blocks", variant->max_blocks);
    write_number(out, "scratch_per_block", variant->scratch_per_block);
    write_number(out, "shared_size", variant->shared_size);
    write_number(out, "private_size", variant->private_size);
    write_number(out, "constant_size", variant->constant_size);
    write_fault_sites(out, variant);
    write_source(out, variant->source);
    write_binaries(out, variant);
    close_brace(out);
}

static void write_descriptor(const Writer *writer, const kdsl_kernel_descriptor *kernel) {
    FILE *out = writer->out;
    fprintf(out, "\nconst kdsl_kernel_descriptor %s_descriptor = {",
            launcher_name(writer->module, kernel));
    new_line(out, 1);
    write_string(out, "name", kernel->name);
    write_string(out, "file", kernel->file);
    write_number(out, "line", kernel->line);
    write_number(out, "first_double_line", kernel->first_double_line);
    if (open_array(out, 1, "parameter_count", kernel->parameter_count, "parameters",
                   "kdsl_parameter")) {
        for (uint32_t i = 0; i < kernel->parameter_count; i++)
            write_parameter(writer, &kernel->parameters[i]);
        close_brace(out);
    }
    if (open_array(out, 1, "extent_count", kernel->extent_count, "extent_names", "char *const")) {
        for (uint32_t i = 0; i < kernel->extent_count; i++)
            write_string(out, NULL, kernel->extent_names[i]);
        close_brace(out);
    }
    write_formulas(out, 1, "range_count", kernel->range_count, "ranges", kernel->ranges);
    if (open_array(out, 1, "variant_count", kernel->variant_count, "variants", "kdsl_variant")) {
        for (uint32_t i = 0; i < kernel->variant_count; i++)
            write_variant(out, &kernel->variants[i]);
        close_brace(out);
    }
    fputs("\n};\n", out);
}

/* ---- Functions ---- */

static void write_arguments(const Writer *writer, const kdsl_kernel_descriptor *kernel) {
    FILE *out = writer->out;
    fputs("    const kdsl_argument kdsl_arguments[] = {\n", out);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const kdsl_parameter *parameter = &kernel->parameters[i];
        const char *name = c_name(parameter->name);
        if (parameter->role == KDSL_BY_VALUE) {
            fputs("        kdsl_pass_value(KDSL_", out);
            write_upper_case(out, kind_name(parameter->type->kind));
            fprintf(out, ", &%s, sizeof %s),\n", name, name);
        } else {
            fprintf(out, "        kdsl_pass_buffer(%s.buffer),\n", name);
        }
    }
    fputs("    };\n", out);
}

static void write_function(const Writer *writer, const kdsl_kernel_descriptor *kernel,
                           bool prepares) {
    fputc('\n', writer->out);
    write_prototype(writer, kernel, prepares);
    fputs(" {\n", writer->out);
    uint32_t count = kernel->parameter_count;
    if (count) write_arguments(writer, kernel);
    fprintf(writer->out, "    return kdsl_descriptor_%s(queue, &%s_descriptor, %s, %u%s);\n}\n",
            prepares ? "prepare" : "run", launcher_name(writer->module, kernel),
            count ? "kdsl_arguments" : "NULL", count, prepares ? ", launch" : "");
}

void write_host_launchers(FILE *out, const HostModule *module) {
    Writer writer = start_file(out, module, "Device code and launchers");
    fprintf(out, "#include \"%s\"\n\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n",
            include_path(module->launchers_path, module->header_path));
    for (size_t i = 0; i < writer.type_count; i++) write_type(&writer, i);
    for (size_t k = 0; k < module->kernel_count; k++) {
        write_descriptor(&writer, &module->kernels[k]);
        write_function(&writer, &module->kernels[k], false);
        write_function(&writer, &module->kernels[k], true);
    }
}
