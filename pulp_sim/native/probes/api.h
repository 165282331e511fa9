/* Small observers that only record what happens, and report no findings. cffi reads this file. */
#pragma once

#include "engines/api.h"

#define TRACED_QUANTUM 4096

typedef struct {
    Observer observer;
    uint32_t count;
    uint32_t pcs[TRACED_QUANTUM];
} Tracer;

/* Records the address of the first instruction that had each special value as an operand, or 0 if none
 * did. */
typedef struct {
    Observer observer;
    uint32_t nan_at, infinity_at, negative_zero_at, soft_float_at;
    bool *met_special;       /* for each halfword of the user's code */
    uint32_t user_pc[CORES]; /* a value seen in a library is attributed to its caller */
} FloatProbe;

void tracer_open(Tracer *tracer);
void float_probe_open(FloatProbe *probe);
