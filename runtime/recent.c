/* Short lists of the objects that were used last, so that they need not be made again. */
#include <string.h>

#include "objects.h"

static void move_to_front(Recent *list, size_t index, Recent entry) {
    memmove(list + 1, list, index * sizeof *list);
    list[0] = entry;
}

void *recent_find(kdsl_device *device, Recent *list, size_t length, Digest key) {
    atomic_size_t *found = NULL;
    pthread_mutex_lock(&device->lock);
    for (size_t i = 0; !found && i < length && list[i].object; i++) {
        if (!same_digest(list[i].key, key)) continue;
        atomic_fetch_add(found = list[i].object, 1);
        move_to_front(list, i, list[i]);
    }
    pthread_mutex_unlock(&device->lock);
    return found;
}

void *recent_add(kdsl_device *device, Recent *list, size_t length, Digest key, void *object) {
    atomic_fetch_add((atomic_size_t *)object, 1);
    pthread_mutex_lock(&device->lock);
    void *forgotten = list[length - 1].object;
    move_to_front(list, length - 1, (Recent){key, object});
    pthread_mutex_unlock(&device->lock);
    return forgotten;
}
