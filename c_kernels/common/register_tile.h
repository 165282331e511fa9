/* A register tile: a block of 4x4 accumulators that stays in registers. It computes sum[height,4] +=
 * a[height,k] b[k,4] as one outer product for each k, which takes 16 multiply-adds for 8 loads. The loop
 * is about 100 bytes long, so it fits in the private instruction cache together with the loop around it.
 * Each core works on tiles of its own.
 *
 * A tile that extends past an edge of the output repeats its last row or column. The duplicates get the
 * same sum, so they can be stored to the same place without a test. `height` must be a compile-time
 * constant, or the accumulators end up in memory.
 *
 * This file has what locates the operands. The tile itself is in tile_of_floats.h or tile_of_pairs.h. */
#pragma once

#include "share.h"

#define UNROLL _Pragma("GCC unroll 4")

enum { TILE = 4, HALF_TILE = TILE / 2 };

static inline int tiles_in(int count)
{
    return (unsigned)(count + TILE - 1) / TILE;
}

static inline int half_tiles_in(int count)
{
    return (unsigned)(count + 1) / HALF_TILE;
}

/* Computes the offsets of TILE consecutive indices from `first`. Indices from `count` on repeat the last
 * valid offset. */
SPECIALISED void tile_offsets(int offsets[TILE], int first, int count, int stride)
{
    offsets[0] = first * stride;
    for (int i = 1; i < TILE; i++)
        offsets[i] = offsets[i - 1] + (stride & -(first + i < count));
}

/* Pointers to the rows of a, or to the columns of b, which advance together along k. */
struct cursor {
    const real_t *at[TILE];
    int steps[TILE]; /* in bytes */
};

SPECIALISED void cursor_begin(struct cursor *cursor, const real_t *base, const int offsets[TILE], int step)
{
    for (int i = 0; i < TILE; i++) {
        cursor->at[i] = base + offsets[i];
        cursor->steps[i] = step * (int)sizeof(real_t);
    }
}

/* What is known at compile time about the strides of a cursor. It saves pointer updates in the inner loop. */
enum spacing {
    STRIDED,
    CONTIGUOUS, /* a step is one element, so two iterations need only one update */
    ADJACENT,   /* at[i] is at[0] + i, so only at[0] is kept */
};

/* The values of k, of which there is at least one. A hardware loop counts them, and a branch looks for the
 * one at which the first cursor of a is `last`. */
struct terms {
    int count;
    const real_t *last;
};

#if TWO_LANES
#include "tile_of_pairs.h"
#else
#include "tile_of_floats.h"
#endif

/* Loads the accumulators from `out` if `accumulate` is set, and otherwise zeroes them. */
SPECIALISED void tile_begin(struct register_tile *tile, int height, const real_t *out, const int rows[TILE],
                            const int columns[TILE], int accumulate)
{
    tile_clear(tile, height);
    if (accumulate)
        for (int i = 0; i < height; i++)
            for (int j = 0; j < TILE; j++)
                tile_set(tile, i, j, out[rows[i] + columns[j]]);
}

SPECIALISED void tile_store(struct register_tile *tile, int height, real_t *out, const int rows[TILE],
                            const int columns[TILE])
{
#if TWO_LANES
    tile_finish(tile);
#endif
    for (int i = 0; i < height; i++)
        for (int j = 0; j < TILE; j++)
            out[rows[i] + columns[j]] = tile_get(tile, i, j);
}
