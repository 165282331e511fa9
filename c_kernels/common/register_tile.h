/* A block of sums that stays in float registers: 16 multiply-adds for 8 loads. Its loop takes about 100
 * bytes, so it fits in the private instruction cache together with the loop around it.
 *
 * A tile that hangs over an edge repeats its last row or column. The copies get the same sum, so they are
 * stored to the same place without a test. `height` must be a constant, or the sums end up in memory. */
#pragma once

#include "share.h"

#define UNROLL _Pragma("GCC unroll 4")

enum { TILE = 4, HALF_TILE = TILE / 2 };

struct register_tile {
    float sum[TILE][TILE];
};

static inline int tiles_in(int count)
{
    return (unsigned)(count + TILE - 1) / TILE;
}

static inline int half_tiles_in(int count)
{
    return (unsigned)(count + 1) / HALF_TILE;
}

/* The offsets of TILE indices from `first`, of which those from `count` on repeat the last. */
SPECIALISED void tile_offsets(int offsets[TILE], int first, int count, int stride)
{
    offsets[0] = first * stride;
    for (int i = 1; i < TILE; i++)
        offsets[i] = offsets[i - 1] + (stride & -(first + i < count));
}

/* Starts from what is at `out` if `accumulate`, and otherwise from zero. */
SPECIALISED void tile_begin(struct register_tile *tile, int height, const float *out, const int rows[TILE],
                            const int columns[TILE], int accumulate)
{
    for (int i = 0; i < height; i++)
        for (int j = 0; j < TILE; j++)
            tile->sum[i][j] = 0;
    if (accumulate)
        for (int i = 0; i < height; i++)
            for (int j = 0; j < TILE; j++)
                tile->sum[i][j] = out[rows[i] + columns[j]];
}

SPECIALISED void tile_store(const struct register_tile *tile, int height, float *out, const int rows[TILE],
                            const int columns[TILE])
{
    for (int i = 0; i < height; i++)
        for (int j = 0; j < TILE; j++)
            out[rows[i] + columns[j]] = tile->sum[i][j];
}

/* The rows or the columns of a tile, on their way along the sum. */
struct walk {
    const float *at[TILE];
    int steps[TILE]; /* in bytes */
};

SPECIALISED void walk_begin(struct walk *walk, const float *base, const int offsets[TILE], int step)
{
    for (int i = 0; i < TILE; i++) {
        walk->at[i] = base + offsets[i];
        walk->steps[i] = step * (int)sizeof(float);
    }
}

/* What is known at compile time about a walk. Each fact spares the inner loop some pointer updates. */
enum spacing {
    STRIDED,
    CONTIGUOUS, /* a step is one element, so a pair of terms needs only one update */
    ADJACENT,   /* at[i] is at[0] + i, so only at[0] is kept */
};

enum term { OPENING, SINGLE, FIRST_OF_PAIR, SECOND_OF_PAIR, LAST };

SPECIALISED void walk_on(struct walk *walk, int i, enum spacing spacing, enum term term)
{
    if ((spacing == ADJACENT && i > 0) || (spacing == CONTIGUOUS && term == FIRST_OF_PAIR))
        return;
    const char *at = (const char *)walk->at[i];
    PIN(at);
    at += spacing != CONTIGUOUS ? walk->steps[i] : (term == SECOND_OF_PAIR ? 2 : 1) * (int)sizeof(float);
    PIN(at);
    walk->at[i] = (const float *)at;
}

SPECIALISED float factor(const struct walk *walk, int i, enum spacing spacing, int is_second)
{
    return pinned(spacing == ADJACENT ? walk->at[0][i] : walk->at[i][spacing == CONTIGUOUS && is_second]);
}

struct factors {
    float a[TILE], b[TILE];
};

/* Adds one term to each sum. The first factors come loaded, and it loads those of the next term.
 *
 * Two cores share an FPU. Left alone, a compiler puts all the loads first, and both cores then want the FPU
 * in the same cycles and leave it idle in the same cycles. So the order is pinned: a load or a step after
 * each product. */
SPECIALISED void add_term(struct register_tile *tile, int height, struct walk *a, enum spacing a_spacing,
                          struct walk *b, enum spacing b_spacing, struct factors *f, enum term term)
{
    UNROLL
    for (int i = 0; i < height; i++) {
        UNROLL
        for (int j = 0; j < TILE; j++) {
            tile->sum[i][j] =
                pinned(term == OPENING ? f->a[i] * f->b[j] : pinned(tile->sum[i][j]) + f->a[i] * f->b[j]);

            int last_row = i + 1 == height;
            if (i == 0 && j < 2) {
                f->b[j + 2] = factor(b, j + 2, b_spacing, term == SECOND_OF_PAIR);
            } else if (j == 2 && !last_row) {
                f->a[i + 1] = factor(a, i + 1, a_spacing, term == SECOND_OF_PAIR);
            } else if (term == LAST) {
                continue;
            } else if (j == 3) {
                walk_on(a, i, a_spacing, term);
            } else if (j == 2) {
                f->a[0] = factor(a, 0, a_spacing, term == FIRST_OF_PAIR);
            } else if (!last_row) {
                walk_on(b, 2 * (i - 1) + j, b_spacing, term);
            } else {
                if (height == HALF_TILE) { /* which has no middle rows to do it in */
                    walk_on(b, j, b_spacing, term);
                    walk_on(b, j + 2, b_spacing, term);
                }
                f->b[j] = factor(b, j, b_spacing, term == FIRST_OF_PAIR);
            }
        }
    }
}

SPECIALISED void load_first_factors(struct factors *f, const struct walk *a, enum spacing a_spacing,
                                    const struct walk *b, enum spacing b_spacing)
{
    f->a[0] = factor(a, 0, a_spacing, 0);
    f->b[0] = factor(b, 0, b_spacing, 0);
    f->b[1] = factor(b, 1, b_spacing, 0);
}

/* Starts the sums from their first term, which must not be the last. Zeroing them would take the FPU as long.
 */
SPECIALISED void tile_open(struct register_tile *tile, int height, struct walk *a, enum spacing a_spacing,
                           struct walk *b, enum spacing b_spacing)
{
    struct factors f;
    load_first_factors(&f, a, a_spacing, b, b_spacing);
    add_term(tile, height, a, a_spacing, b, b_spacing, &f, OPENING);
}

/* Adds the products of a and b at each step, until a->at[0] is `last`. The walks stop on that last term. */
SPECIALISED void tile_sum(struct register_tile *tile, int height, struct walk *a, enum spacing a_spacing,
                          struct walk *b, enum spacing b_spacing, const float *last)
{
    struct factors f;
    load_first_factors(&f, a, a_spacing, b, b_spacing);
    if (a_spacing == CONTIGUOUS)
        for (const float *paired = last - ((last - a->at[0]) & 1); a->at[0] != paired;) {
            add_term(tile, height, a, a_spacing, b, b_spacing, &f, FIRST_OF_PAIR);
            add_term(tile, height, a, a_spacing, b, b_spacing, &f, SECOND_OF_PAIR);
        }
    while (a->at[0] != last)
        add_term(tile, height, a, a_spacing, b, b_spacing, &f, SINGLE);
    add_term(tile, height, a, a_spacing, b, b_spacing, &f, LAST);
}
