/* Limits on programs, far above real use. Past one, the error names it. */
#ifndef KDSL_BASE_LIMITS_H
#define KDSL_BASE_LIMITS_H

enum {
    MAX_SOURCE_SIZE = 16 << 20,  /* bytes in one file */
    MAX_NESTING = 256,           /* statements, brackets and calls inside one another */
    MAX_IMPORT_DEPTH = 64,       /* files importing one another */
    MAX_INSTANCES = 20000,       /* functions, counting each instance of a template */
    MAX_INSTRUCTIONS = 4000000,  /* operations built in one call of the translator */
    MAX_CONSTANT_STEPS = 500000, /* operations to evaluate one constant */
    MAX_OBJECT_SIZE = 1 << 30,   /* bytes in a struct or a fixed array */
    MAX_TABLE_LENGTH = 1 << 20,  /* elements in a constant array */
    MAX_GROUP_SIZE = 1 << 20,    /* items in a group; devices allow far fewer */
    MAX_TEMPLATE_PARAMETERS = 8,
    MAX_PRINTF_ARGUMENTS = 32, /* CUDA's limit */
    MAX_ERRORS = 20            /* reported in one run */
};

#endif
