/* Finds a program's kernel by name, and the instance of it that a call's values ask for. */
#include <stdlib.h>
#include <string.h>

#include "program.h"
#include "values.h"

kdsl_status find_outline(const kdsl_program *program, const char *name,
                         const KernelOutline **outline) {
    *outline = NULL;
    size_t length = name ? strcspn(name, "< ") : 0;
    for (size_t i = 0; i < program->kernel_count; i++) {
        *outline = &program->kernels[i];
        const char *own = (*outline)->name;
        if (name ? strncmp(own, name, length) == 0 && !own[length] : program->kernel_count == 1)
            return KDSL_OK;
    }
    Phrase names = {""};
    for (size_t i = 0; i < program->kernel_count; i++)
        append(&names, "%s%s", i ? ", " : "", program->kernels[i].name);
    const char *file = program->files[0];
    if (!program->kernel_count) return fail(KDSL_ERROR_ARGUMENT, "%s has no kernel", file);
    if (!name)
        return fail(KDSL_ERROR_ARGUMENT, "%s has several kernels, so name one: %s", file,
                    names.text);
    return fail(KDSL_ERROR_ARGUMENT, "%s has no kernel '%s'; it has %s", file, name, names.text);
}

kdsl_status kdsl_program_parameters(kdsl_program *program, const char *kernel,
                                    kdsl_names *template_parameters, kdsl_names *parameters) {
    REQUIRE(program);
    REQUIRE(template_parameters);
    REQUIRE(parameters);
    const KernelOutline *outline = NULL;
    TRY(find_outline(program, kernel, &outline));
    *template_parameters = (kdsl_names){outline->template_names, outline->template_count};
    *parameters = (kdsl_names){outline->parameter_names, outline->parameter_count};
    return KDSL_OK;
}

/* ---- Instances ---- */

static kdsl_kind hinted_kind(const kdsl_value *value) {
    kdsl_kind kind = value->type ? value->type->kind : KDSL_STRUCT;
    return value->untyped && kind == KDSL_ULONG ? KDSL_LONG : kind;
}

/* Other lengths are left out, or each new size of array would be a new question. */
static kdsl_status digest_value(const KernelOutline *outline, const kdsl_value *value,
                                Digest *digest) {
    size_t index = index_of(value->name, outline->parameter_names, outline->parameter_count);
    if (index == outline->parameter_count) {
        if (value->text && is_listed(value->name, outline->template_names, outline->template_count))
            *digest = digest_text(digest_text(*digest, value->name), value->text);
        return KDSL_OK;
    }
    if (!value->type)
        return fail(KDSL_ERROR_ARGUMENT, "'%s' needs data, not '%s'", value->name, value->text);
    int64_t traits[2 + KDSL_MAX_RANK] = {(int64_t)index, hinted_kind(value) << 16 |
                                                             value->untyped << 8 | value->rank};
    size_t count = 2;
    for (uint32_t axis = 0; axis < value->rank && axis < KDSL_MAX_RANK; axis++)
        if (outline->deducing_axes[index] >> axis & 1) traits[count++] = value->shape[axis];
    *digest = digest_add(*digest, traits, count * sizeof *traits);
    return KDSL_OK;
}

static const char *ask_translator(Program *translated, const KernelOutline *outline,
                                  const kdsl_value *values, size_t count, ArgumentHint *hints) {
    for (size_t i = 0; i < count; i++) {
        const kdsl_value *value = &values[i];
        bool is_template = is_listed(value->name, outline->template_names, outline->template_count);
        hints[i] =
            (ArgumentHint){value->name,    is_template ? value->text : NULL, hinted_kind(value),
                           value->untyped, value->type ? value->rank : 0,    value->shape};
    }
    return program_deduce(translated, outline->name, hints, count);
}

static const char *recall(kdsl_program *program, Deduction *const *bucket, Digest key) {
    acquire(program);
    const Deduction *known = *bucket;
    while (known && !same_digest(known->values, key)) known = known->next;
    pthread_mutex_unlock(&program->lock);
    return known ? known->instance : NULL;
}

kdsl_status find_instance(kdsl_program *program, const KernelOutline *outline, const char *kernel,
                          const kdsl_value *values, size_t count, const char **instance) {
    *instance = kernel ? kernel : outline->name;
    if (!outline->template_count || strchr(*instance, '<')) return KDSL_OK;
    *instance = NULL;
    Digest key = {(uintptr_t)outline};
    for (size_t i = 0; i < count; i++) TRY(digest_value(outline, &values[i], &key));
    Deduction **bucket = &program->deductions[key.low % LENGTH(program->deductions)];
    if ((*instance = recall(program, bucket, key))) return KDSL_OK;

    Deduction *new = malloc(sizeof *new + count * sizeof(ArgumentHint));
    if (!new) return out_of_memory();
    if ((*instance =
             ask_translator(acquire(program), outline, values, count, (ArgumentHint *)(new + 1)))) {
        *new = (Deduction){*bucket, key, *instance};
        *bucket = new;
    } else {
        free(new);
    }
    return release(program);
}

void forget_deductions(kdsl_program *program) {
    for (size_t i = 0; i < LENGTH(program->deductions); i++)
        for (Deduction *first = program->deductions[i], *next; first; first = next) {
            next = first->next;
            free(first);
        }
}

kdsl_status kdsl_program_deduce(kdsl_program *program, const char *kernel, const kdsl_value *values,
                                size_t count, const char **instance) {
    CLEAR_RESULT(instance);
    REQUIRE(program);
    TRY(check_values(values, count));
    const KernelOutline *outline = NULL;
    TRY(find_outline(program, kernel, &outline));
    return find_instance(program, outline, kernel, values, count, instance);
}
