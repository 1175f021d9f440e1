/* Output files that appear whole or not at all.
 *
 * Plan each before the work starts, open and write it afterwards, then commit them all. If the
 * command ends in any other way, existing files stay as they were. */
#ifndef KDSL_CLI_OUTPUT_H
#define KDSL_CLI_OUTPUT_H

#include <stdio.h>

#include "kdsl.h"

typedef struct Output Output;

/* Exits if the path cannot be written, is planned already, or is one of `sources`. */
Output *plan_output(const char *path, kdsl_names sources);

FILE *open_output(Output *output);

void commit_outputs(void);

#endif
