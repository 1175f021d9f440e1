/* A struct with padding before, between and after its fields, shared by host.kdsl and its test. */
#ifndef RECORD_H
#define RECORD_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int8_t tag;
    double _Complex z;
    int count;
    struct {
        bool flag;
        float weights[3];
    } inner;
    short last;
} Record;

#endif
