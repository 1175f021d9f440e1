/* Saves and loads modules, and descriptors for the cache.
 *
 * A module is a Header, then the descriptors field by field, in the host's byte order. One set of
 * functions moves them in either direction, so the two cannot drift apart. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cache.h"
#include "objects.h"
#include "soundness.h"

/* Raise this with any change to the descriptors or to what entry points expect. */
enum { FORMAT_VERSION = 1, MAX_NESTING = 1024 };

static const char magic[12] = "KDSL module";

typedef struct {
    char magic[sizeof magic];
    uint32_t version;
    uint64_t size; /* of the whole */
    Digest digest; /* of what follows */
} Header;

struct Allocation {
    Allocation *next;
    max_align_t contents[];
};

typedef struct {
    bool loading;
    kdsl_status status; /* after a failure, nothing moves */
    unsigned char *bytes;
    size_t position, size;
    size_t item_count; /* so far; each takes a byte at least, which bounds what loading allocates */
    unsigned nesting;
    Allocation *storage;
    kdsl_device *device; /* whose machine code is saved */
} Archive;

static void *allocate(Archive *archive, size_t size) {
    Allocation *allocation = calloc(1, sizeof *allocation + size);
    if (!allocation) {
        archive->status = out_of_memory();
        return NULL;
    }
    allocation->next = archive->storage;
    archive->storage = allocation;
    return allocation->contents;
}

void storage_free(Allocation *storage) {
    for (Allocation *next; storage; storage = next) {
        next = storage->next;
        free(storage);
    }
}

static kdsl_status damaged(void) {
    return fail(KDSL_ERROR_FORMAT, "the saved module is damaged");
}

static bool expect(Archive *archive, bool condition) {
    if (!archive->status && !condition && archive->loading) archive->status = damaged();
    return !archive->status;
}

/* ---- Moving values ---- */

static bool make_room(Archive *archive, size_t size) {
    if (!expect(archive, size <= archive->size - archive->position)) return false;
    if (size <= archive->size - archive->position) return true;
    archive->size = 2 * (archive->position + size);
    unsigned char *larger = realloc(archive->bytes, archive->size);
    if (larger)
        archive->bytes = larger;
    else
        archive->status = out_of_memory();
    return larger;
}

static void move_bytes(Archive *archive, void *data, size_t size) {
    if (!size || !make_room(archive, size)) return;
    unsigned char *here = archive->bytes + archive->position;
    memcpy(archive->loading ? data : here, archive->loading ? here : data, size);
    archive->position += size;
}

#define MOVE(field) move_bytes(archive, &(field), sizeof(field))

/* Gives the items, which are new when loading. Without `move` they are plain bytes. */
static const void *move_items(Archive *archive, const void *items, uint64_t count, size_t size,
                              void move(Archive *, void *)) {
    if (!count || !expect(archive, count <= archive->size - archive->item_count) ||
        !expect(archive, archive->nesting < MAX_NESTING))
        return NULL;
    archive->item_count += count;
    char *copy = allocate(archive, count * size);
    if (!copy) return NULL;
    if (items) memcpy(copy, items, count * size);
    if (!move) move_bytes(archive, copy, count * size);
    archive->nesting++;
    for (uint64_t i = 0; move && i < count && !archive->status; i++) move(archive, copy + i * size);
    archive->nesting--;
    return copy;
}

#define MOVE_ITEMS(items, count, move) \
    ((items) = move_items(archive, items, count, sizeof *(items), move))
#define MOVE_LIST(items, count, move) (MOVE(count), MOVE_ITEMS(items, count, move))

static void move_text(Archive *archive, void *item) {
    const char **text = item;
    uint64_t size = *text ? strlen(*text) + 1 : 0;
    MOVE_LIST(*text, size, NULL);
    expect(archive, !*text || (*text)[size - 1] == '\0');
}

/* ---- Moving descriptors ---- */

static void move_type(Archive *archive, void *item);

static void move_field(Archive *archive, void *item) {
    kdsl_field *field = item;
    move_text(archive, &field->name);
    MOVE_ITEMS(field->type, 1, move_type);
    MOVE(field->offset), MOVE(field->rank), MOVE(field->shape);
}

static void move_type(Archive *archive, void *item) {
    kdsl_type *type = item;
    move_text(archive, &type->name);
    MOVE(type->kind), MOVE(type->lanes), MOVE(type->size), MOVE(type->alignment);
    MOVE_LIST(type->fields, type->field_count, move_field);
    move_text(archive, &type->c_header);
    move_text(archive, &type->c_name);
}

static void move_step(Archive *archive, void *item) {
    kdsl_step *step = item;
    MOVE(step->operation), MOVE(step->index), MOVE(step->kind), MOVE(step->value);
}

static void move_formula(Archive *archive, void *item) {
    kdsl_formula *formula = item;
    move_text(archive, &formula->text);
    MOVE_LIST(formula->steps, formula->step_count, move_step);
}

static void move_parameter(Archive *archive, void *item) {
    kdsl_parameter *parameter = item;
    move_text(archive, &parameter->name);
    MOVE(parameter->role);
    MOVE_ITEMS(parameter->type, 1, move_type);
    MOVE_LIST(parameter->shape, parameter->rank, move_formula);
}

static void move_fault_site(Archive *archive, void *item) {
    kdsl_fault_site *site = item;
    move_text(archive, &site->file);
    MOVE(site->line), MOVE(site->column);
    move_text(archive, &site->message);
}

static void move_binary(Archive *archive, void *item) {
    kdsl_binary *binary = item;
    MOVE(binary->architecture);
    MOVE_LIST(binary->bytes, binary->size, NULL);
}

static void move_variant(Archive *archive, void *item) {
    kdsl_variant *variant = item;
    move_text(archive, &variant->name);
    MOVE(variant->target), MOVE(variant->needs);
    MOVE_LIST(variant->conditions, variant->condition_count, move_formula);
    move_text(archive, &variant->entry);
    move_text(archive, &variant->finish_entry);
    MOVE(variant->block_size), MOVE(variant->finish_block_size), MOVE(variant->items_per_block);
    MOVE(variant->max_blocks), MOVE(variant->scratch_per_block);
    MOVE(variant->shared_size), MOVE(variant->private_size), MOVE(variant->constant_size);
    MOVE_LIST(variant->fault_sites, variant->fault_site_count, move_fault_site);
    move_text(archive, &variant->source);
    MOVE_LIST(variant->binaries, variant->binary_count, move_binary);
}

static void move_kernel(Archive *archive, void *item) {
    kdsl_kernel_descriptor *kernel = item;
    move_text(archive, &kernel->name);
    move_text(archive, &kernel->file);
    MOVE(kernel->line), MOVE(kernel->first_double_line);
    MOVE_LIST(kernel->parameters, kernel->parameter_count, move_parameter);
    MOVE_LIST(kernel->extent_names, kernel->extent_count, move_text);
    MOVE_LIST(kernel->ranges, kernel->range_count, move_formula);
    MOVE_LIST(kernel->variants, kernel->variant_count, move_variant);
    if (archive->loading && !archive->status) expect(archive, descriptor_is_sound(kernel));
}

/* ---- The cache ---- */

void descriptor_store(Digest key, const kdsl_kernel_descriptor *descriptor) {
    Archive archive = {0};
    move_items(&archive, descriptor, 1, sizeof *descriptor, move_kernel);
    if (!archive.status) cache_store(key, archive.bytes, archive.position);
    storage_free(archive.storage);
    free(archive.bytes);
}

const kdsl_kernel_descriptor *descriptor_load(Digest key, Allocation **storage) {
    Bytes entry;
    if (!cache_load(key, &entry)) return NULL;
    Archive archive = {
        .loading = true, .bytes = entry.data, .size = entry.size, .storage = *storage};
    const kdsl_kernel_descriptor *descriptor =
        move_items(&archive, NULL, 1, sizeof *descriptor, move_kernel);
    *storage = archive.storage;
    free(entry.data);
    return archive.status ? NULL : descriptor;
}

/* ---- Saving ---- */

static kdsl_status add_machine_code(Archive *archive, kdsl_variant *variant) {
    Bytes image = {0};
    kdsl_status status = variant_image(archive->device, variant, &image);
    size_t held = variant->binary_count * sizeof(kdsl_binary);
    kdsl_binary *binaries;
    if (!status && image.size &&
        (binaries = allocate(archive, held + sizeof *binaries + image.size))) {
        if (held) memcpy(binaries, variant->binaries, held);
        kdsl_binary *added = &binaries[variant->binary_count++];
        *added = (kdsl_binary){archive->device->hardware.binary_tag, image.size,
                               memcpy(added + 1, image.data, image.size)};
        variant->binaries = binaries;
    }
    free(image.data);
    return status ? status : archive->status;
}

static kdsl_status complete_descriptor(Archive *archive, const kdsl_kernel *kernel,
                                       kdsl_kernel_descriptor *complete) {
    const kdsl_kernel_descriptor *described = kernel->descriptor;
    const kdsl_module *module = kernel->module;
    if (module->translator)
        TRY(module->translator->describe(module->program, described->name, ALL_TARGETS, false,
                                         false, &described));
    *complete = *described;
    kdsl_variant *variants = allocate(archive, described->variant_count * sizeof *variants);
    TRY(archive->status);
    complete->variants = variants;
    const Hardware *device = &archive->device->hardware;
    for (uint32_t i = 0; i < described->variant_count; i++) {
        variants[i] = described->variants[i];
        if (suits_device(&variants[i], device) && !variant_fits(device, described, &variants[i]))
            TRY(add_machine_code(archive, &variants[i]));
    }
    return KDSL_OK;
}

static kdsl_status save(Archive *archive, kdsl_module *module) {
    const char *name;
    kdsl_kernel *kernel;
    for (size_t i = 0;
         module->translator && (name = module->translator->plain_kernel(module->program, i)); i++)
        TRY(kdsl_module_kernel(module, name, &kernel));

    /* The list only ever grows at its head. */
    pthread_mutex_lock(&module->lock);
    kdsl_kernel *first = module->kernels;
    pthread_mutex_unlock(&module->lock);
    uint32_t count = 0;
    for (kernel = first; kernel; kernel = kernel->next) count++;
    kdsl_kernel_descriptor *kernels = allocate(archive, count * sizeof *kernels), *next = kernels;
    TRY(archive->status);
    for (kernel = first; kernel; kernel = kernel->next)
        TRY(complete_descriptor(archive, kernel, next++));

    Header header = {.version = FORMAT_VERSION};
    MOVE(header), MOVE(count);
    move_items(archive, kernels, count, sizeof *kernels, move_kernel);
    TRY(archive->status);
    memcpy(header.magic, magic, sizeof magic);
    header.size = archive->position;
    header.digest =
        digest_add((Digest){0}, archive->bytes + sizeof header, header.size - sizeof header);
    memcpy(archive->bytes, &header, sizeof header);
    return KDSL_OK;
}

kdsl_status kdsl_module_save(kdsl_module *module, void **bytes, size_t *size) {
    CLEAR_RESULT(bytes);
    REQUIRE(size);
    REQUIRE(module);
    Archive archive = {.device = module->device};
    kdsl_status status = save(&archive, module);
    storage_free(archive.storage);
    if (status) free(archive.bytes);
    *bytes = status ? NULL : archive.bytes;
    *size = status ? 0 : archive.position;
    return status;
}

/* ---- Loading ---- */

static kdsl_status check_header(const unsigned char *bytes, size_t size) {
    Header header;
    if (size < sizeof header || memcmp(bytes, magic, sizeof magic) != 0)
        return fail(KDSL_ERROR_FORMAT, "these %zu bytes are not a saved KDSL module", size);
    memcpy(&header, bytes, sizeof header);
    if (header.version != FORMAT_VERSION)
        return fail(KDSL_ERROR_FORMAT,
                    "the saved module has format version %u, and KDSL " KDSL_VERSION
                    " reads version %d: compile it again",
                    header.version, FORMAT_VERSION);
    if (header.size != size)
        return fail(KDSL_ERROR_FORMAT, "the saved module is damaged: it has %zu bytes of %" PRIu64,
                    size, header.size);
    Digest digest = digest_add((Digest){0}, bytes + sizeof header, size - sizeof header);
    return memcmp(&digest, &header.digest, sizeof digest) == 0 ? KDSL_OK : damaged();
}

static kdsl_status load(Archive *archive, kdsl_module **module) {
    uint32_t count = 0;
    const kdsl_kernel_descriptor *kernels = NULL;
    MOVE_LIST(kernels, count, move_kernel);
    if (!expect(archive, archive->position == archive->size)) return archive->status;
    const kdsl_kernel_descriptor **each = allocate(archive, count * sizeof *each);
    TRY(archive->status);
    for (uint32_t i = 0; i < count; i++) each[i] = &kernels[i];
    return kdsl_module_create(archive->device, each, count, module);
}

kdsl_status kdsl_module_load(kdsl_device *device, const void *bytes, size_t size,
                             kdsl_module **module) {
    CLEAR_RESULT(module);
    REQUIRE(device);
    REQUIRE(bytes);
    TRY(check_header(bytes, size));
    Archive archive = {.loading = true,
                       .bytes = (unsigned char *)bytes,
                       .position = sizeof(Header),
                       .size = size,
                       .device = device};
    kdsl_status status = load(&archive, module);
    if (status)
        storage_free(archive.storage);
    else
        (*module)->storage = archive.storage;
    return status;
}
