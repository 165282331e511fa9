/* Runs a loop nest over tensors in L2, a tile at a time in L1. While the team computes one tile, the DMA
 * fetches the next and stores the last. */
#pragma once

#include "share.h"

enum { LOOPS = 4, OPERANDS = 4, AXES = 3 };

/* How an axis of a tensor follows a loop. Index i of the loop needs the elements e for which
 * i * scale + from <= e * spacing < i * scale + to. */
struct tiled_axis {
    int extent, loop;
    int scale, spacing, from, to;
};

/* A packed tensor in L2. It is left out if `data` is NULL. */
struct operand {
    void *data;
    int is_output;
    struct tiled_axis axes[AXES];
};

/* The part of an operand that a tile needs. It is packed in L1, and may be empty. */
struct part {
    void *data;
    struct range axes[AXES];
};

struct tiling {
    int extents[LOOPS]; /* outermost first */
    int first_summed;   /* this loop and those inside it add to the same outputs */
    int element_size;
    struct operand operands[OPERANDS];
    /* Called on the master. `accumulate` says that an earlier tile has begun these outputs. */
    void (*compute)(const void *job, const struct part parts[OPERANDS], int accumulate);
    const void *job;
};

/* The tiles take at most `l1_budget` bytes, or with 0 whatever L1 has free. A budget below the smallest tile
 * counts as that tile. If L1 has no room even for that, the program exits. */
void run_tiled(const struct tiling *tiling, int l1_budget);

static inline struct tiled_axis following(int loop, int extent)
{
    return (struct tiled_axis){extent, loop, 1, 1, 0, 1};
}

static inline struct tiled_axis whole(int extent)
{
    return (struct tiled_axis){extent, 0, 0, 1, 0, extent};
}

static inline int length_of(struct range range)
{
    return range.end - range.first;
}
