/* Paths, and how generated files name other files. */
#ifndef KDSL_CLI_PATHS_H
#define KDSL_CLI_PATHS_H

#include <stdio.h>

#include "kdsl.h"

const char *folder_of(const char *path);
const char *name_of(const char *path);

/* The absolute path without links. The file need not exist; null, with errno, if its folder
 * does not either. */
const char *resolve_path(const char *path);

/* What `includer` must put in quotes to include `included`. */
const char *include_path(const char *includer, const char *included);

/* A rule, for Make and Ninja, that the targets depend on the sources. */
void write_dependencies(FILE *out, kdsl_names targets, kdsl_names sources);

#endif
