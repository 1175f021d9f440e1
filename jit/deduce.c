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

/* False for a parameter with only text: an error, which binding it will explain. */
static bool make_hint(const KernelOutline *outline, const kdsl_value *value, ArgumentHint *hint) {
    bool is_template = is_listed(value->name, outline->template_names, outline->template_count);
    kdsl_kind kind = value->type ? value->type->kind : KDSL_STRUCT;
    if (value->untyped && kind == KDSL_ULONG) kind = KDSL_LONG;
    *hint = (ArgumentHint){value->name,    is_template ? value->text : NULL, kind,
                           value->untyped, value->type ? value->rank : 0,    value->shape};
    return is_template || value->type;
}

static Digest digest_hint(Digest digest, const ArgumentHint *hint) {
    int64_t traits[3 + MAX_VALUE_RANK];
    traits[0] = hint->kind, traits[1] = hint->untyped, traits[2] = hint->text != NULL;
    for (uint32_t axis = 0; axis < hint->rank; axis++) traits[3 + axis] = hint->shape[axis];
    digest = digest_add(digest_text(digest, hint->name), traits, (3 + hint->rank) * sizeof *traits);
    return hint->text ? digest_text(digest, hint->text) : digest;
}

static kdsl_status deduce(kdsl_program *program, const KernelOutline *outline,
                          const ArgumentHint *hints, size_t count, const char **instance) {
    Digest key = {(uintptr_t)outline};
    for (size_t i = 0; i < count; i++) key = digest_hint(key, &hints[i]);
    size_t slot = key.low % LENGTH(program->deduced);
    Program *translated = acquire(program);
    if (same_digest(program->deduced[slot].hints, key)) {
        *instance = program->deduced[slot].instance;
        pthread_mutex_unlock(&program->lock);
        return KDSL_OK;
    }
    if ((*instance = program_deduce(translated, outline->name, hints, count))) {
        program->deduced[slot].hints = key;
        program->deduced[slot].instance = *instance;
    }
    return release(program);
}

kdsl_status kdsl_program_deduce(kdsl_program *program, const char *kernel, const kdsl_value *values,
                                size_t count, const char **instance) {
    CLEAR_RESULT(instance);
    REQUIRE(program);
    TRY(check_values(values, count));
    const KernelOutline *outline = NULL;
    TRY(find_outline(program, kernel, &outline));
    if (!outline->template_count || (kernel && strchr(kernel, '<'))) {
        *instance = kernel ? kernel : outline->name;
        return KDSL_OK;
    }
    for (const kdsl_value *value = values; value < values + count; value++)
        if (!value->type &&
            is_listed(value->name, outline->parameter_names, outline->parameter_count))
            return fail(KDSL_ERROR_ARGUMENT, "'%s' needs data, not '%s'", value->name, value->text);
    ArgumentHint *hints = calloc(count + 1, sizeof *hints);
    if (!hints) return out_of_memory();
    size_t used = 0;
    for (size_t i = 0; i < count; i++) used += make_hint(outline, &values[i], &hints[used]);
    kdsl_status status = deduce(program, outline, hints, used, instance);
    free(hints);
    return status;
}
