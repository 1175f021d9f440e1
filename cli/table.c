/* A table, on the C library's search tree. */
#include "table.h"

#include <search.h>
#include <string.h>

#include "process.h"

struct Table {
    void *root;
};

typedef struct {
    const char *key;
    const void *value;
} Entry;

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const Entry *)a)->key, ((const Entry *)b)->key);
}

Table *new_table(void) {
    return allocate(1, sizeof(Table));
}

const void **table_slot(Table *table, const char *key) {
    Entry *entry = allocate(1, sizeof *entry);
    entry->key = key;
    Entry **found = tsearch(entry, &table->root, compare_entries);
    if (!found) die("out of memory");
    return &(*found)->value;
}
