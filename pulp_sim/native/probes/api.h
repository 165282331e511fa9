/* Small observers that gather evidence and judge nothing. cffi reads this file. */
#pragma once

#include "engines/api.h"

#define TRACED_QUANTUM 4096

typedef struct {
    Observer observer;
    uint32_t count;
    uint32_t pcs[TRACED_QUANTUM];
} Tracer;

/* The first instruction that met each special value, or 0. */
typedef struct {
    Observer observer;
    uint32_t nan_at, infinity_at, negative_zero_at, soft_double_at;
    bool *met_special;       /* for each halfword of the user's code */
    uint32_t user_pc[CORES]; /* what a library meets is put down to its caller */
} FloatProbe;

void tracer_open(Tracer *tracer);
void float_probe_open(FloatProbe *probe);
