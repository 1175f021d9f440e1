/* A table from text to pointers, which lasts as long as the command. */
#ifndef KDSL_CLI_TABLE_H
#define KDSL_CLI_TABLE_H

typedef struct Table Table;

Table *new_table(void);

/* The key's value, to read or to set; it starts as null. The table keeps `key`. */
const void **table_slot(Table *table, const char *key);

#endif
