/* Finds the build ID of the library or executable that holds this code. A version number would not
 * do for a cache: two builds with one number can translate differently. */
#include <link.h>
#include <string.h>

#include "program.h"

typedef struct {
    Digest *digest;
    bool found;
} Search;

static bool holds_this_code(const struct dl_phdr_info *object) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)holds_this_code - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) return true;
    }
    return false;
}

static void search_notes(const char *notes, size_t size, size_t alignment, Search *search) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) < size; at += -at % alignment) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        const char *owner = notes + at + sizeof note;
        at += sizeof note + note.n_namesz;
        at += -at % alignment;
        if (note.n_type == NT_GNU_BUILD_ID && strcmp(owner, "GNU") == 0) {
            *search->digest = digest_add(*search->digest, notes + at, note.n_descsz);
            search->found = true;
        }
        at += note.n_descsz;
    }
}

static int search_object(struct dl_phdr_info *object, size_t size, void *search) {
    (void)size;
    if (!holds_this_code(object)) return false;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            search_notes((const char *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                         segment->p_align == 8 ? 8 : 4, search);
    }
    return true;
}

bool add_build_id(Digest *digest) {
    Search search = {digest};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}
