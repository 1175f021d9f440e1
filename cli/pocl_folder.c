/* A cache folder for PoCL, for users whose home is missing or read-only. */
#include "pocl_folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "paths.h"
#include "process.h"

enum { OPEN_FOLDERS = 16 };

static char *temporary;

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* With neither variable PoCL takes /tmp/pocl, which belongs to whoever came first. */
static bool has_usual_folder(void) {
    const char *caches = setting("XDG_CACHE_HOME"), *home = setting("HOME");
    if (!caches && !home) return false;
    const char *path =
        format_text("%s/pocl/kcache", caches ? caches : format_text("%s/.cache", home));
    while (access(path, F_OK) != 0 && path[1]) path = folder_of(path);
    return access(path, W_OK | X_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_temporary(void) {
    nftw(temporary, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void provide_pocl_folder(void) {
    if (setting("POCL_CACHE_DIR") || has_usual_folder()) return;
    const char *parent = setting("TMPDIR");
    temporary = mkdtemp(format_text("%s/kdsl-XXXXXX", parent ? parent : P_tmpdir));
    if (!temporary) return; /* another device may still serve */
    atexit(remove_temporary);
    setenv("POCL_CACHE_DIR", temporary, 1);
}
