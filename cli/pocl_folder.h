/* PoCL offers no device unless it can write to its cache folder. */
#ifndef KDSL_CLI_POCL_FOLDER_H
#define KDSL_CLI_POCL_FOLDER_H

/* Where the usual folder cannot be written, points PoCL at one that lasts as long as the command.
 * It changes the environment, which the library may not do, so call it before any thread starts. */
void provide_pocl_folder(void);

#endif
