/* Included by model.h, from a folder that -I names. */
#define NESTED 11
