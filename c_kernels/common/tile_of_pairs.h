/* The register tile with two 16-bit sums in each register, which are those of neighbouring columns.
 * register_tile.h includes it. */
#pragma once

#include "lanes.h"

#define TALLEST_TILE TILE

/* How many steps the cursors take in tile_accumulate, besides those from the first k to the last. */
enum { STEPS_PAST_LAST = 1 };

struct register_tile {
    pair_t sum[TILE][TILE / 2]; /* of the current run of terms */
    int room;                   /* for more terms in that run */
    int has_totals;
    volatile float totals[TILE][TILE]; /* of the earlier runs; no registers are left for them */
};

/* All four rows are always computed, but those from `height` on are not stored. */
SPECIALISED void tile_clear(struct register_tile *tile, int height)
{
    (void)height;
    for (int i = 0; i < TILE; i++)
        tile->sum[i][0] = tile->sum[i][1] = 0;
    tile->room = LONGEST_RUN;
    tile->has_totals = 0;
}

SPECIALISED void tile_end_run(struct register_tile *tile)
{
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++) {
            float run = widened_lane(tile->sum[i][j / 2], j % 2);
            tile->totals[i][j] = tile->has_totals ? tile->totals[i][j] + run : run;
        }
    tile_clear(tile, TILE);
    tile->has_totals = 1;
}

/* Leaves the whole sums in the lanes, from where they are stored. */
SPECIALISED void tile_finish(struct register_tile *tile)
{
    if (tile->has_totals)
        for (int i = 0; i < TILE; i++)
            for (int j = 0; j < TILE / 2; j++)
                tile->sum[i][j] = rounded_pair(tile->totals[i][2 * j] + widened_lane(tile->sum[i][j], 0),
                                               tile->totals[i][2 * j + 1] + widened_lane(tile->sum[i][j], 1));
}

SPECIALISED real_t tile_get(const struct register_tile *tile, int i, int j)
{
    return lane_of(tile->sum[i][j / 2], j % 2);
}

SPECIALISED void tile_set(struct register_tile *tile, int i, int j, real_t value)
{
    real_t other = tile_get(tile, i, j ^ 1);
    tile->sum[i][j / 2] = j % 2 ? pair_of(other, value) : pair_of(value, other);
    tile->room = 0; /* the value may be a long sum already */
}

/* Stores row i to consecutive elements, of a matrix for which is_adjacent holds. */
SPECIALISED void tile_store_row(const struct register_tile *tile, int i, real_t *out)
{
    ((pair_t *)out)[0] = tile->sum[i][0];
    ((pair_t *)out)[1] = tile->sum[i][1];
}

/* Whether the columns of a matrix with these strides can be read with ADJACENT. */
SPECIALISED int is_adjacent(const real_t *matrix, int row, int column)
{
    return column == 1 && has_aligned_rows(matrix, row);
}

#define LOAD_A(i, to) "p.lhu %[" #to "], %[step](%[a" #i "]!)\n"
#define LOAD_B(j, to) "p.lhu %[" #to "], %[step" #j "](%[b" #j "]!)\n"
#define LOAD_LEFT "p.lw %[left], 4(%[b0]!)\n"
#define LOAD_RIGHT "p.lw %[right], %[step0](%[b0]!)\n"
#define PACK(low, high) "pv.pack.h %[" #low "], %[" #high "], %[" #low "]\n"
#define ADD_LEFT(i, a) "vfmac.r." HALF_FORMAT " %[left" #i "], %[left], %[" #a "]\n"
#define ADD_RIGHT(i, a) "vfmac.r." HALF_FORMAT " %[right" #i "], %[right], %[" #a "]\n"
#define ROW(i) [left##i] "+&r"(tile->sum[i][0]), [right##i] "+&r"(tile->sum[i][1]), [a##i] "+&r"(a->at[i])
#define ROWS                                                                                                 \
    ROW(0), ROW(1), ROW(2),                                                                                  \
        ROW(3), [left] "=&r"(left), [right] "=&r"(right), [even] "=&r"(even), [odd] "=&r"(odd)
#define COLUMN(j) [b##j] "+&r"(b->at[j])
#define STEP(j) [step##j] "r"(b->steps[j])

/* Adds the outer products of a and b for `count` values of k, in a hardware loop. Each of its 8 multiply-adds
 * scales a pair of b by an element of a. Adjacent columns are loaded as pairs, and others are gathered. */
SPECIALISED void add_run(struct register_tile *tile, struct cursor *a, struct cursor *b,
                         enum spacing b_spacing, int count)
{
    pair_t left, right, even, odd, spare = count;
    /* clang-format off */
    if (b_spacing == ADJACENT) /* no two loads are neighbours, so that two cores keep their FPU busy */
        __asm__ volatile(
            LOAD_LEFT LOAD_A(0, even) LOAD_RIGHT "beqz %[count], 2f\n lp.setup x0, %[count], 1f\n"
            ADD_LEFT(0, even) LOAD_A(1, odd) ADD_RIGHT(0, even) LOAD_A(2, even) ADD_LEFT(1, odd)
            LOAD_A(3, spare) ADD_LEFT(2, even) ADD_LEFT(3, spare) LOAD_LEFT ADD_RIGHT(2, even)
            LOAD_A(0, even) ADD_RIGHT(1, odd) ADD_RIGHT(3, spare) "1: " LOAD_RIGHT
            "2: " ADD_LEFT(0, even) LOAD_A(1, odd) ADD_RIGHT(0, even) LOAD_A(2, even) ADD_LEFT(1, odd)
            LOAD_A(3, spare) ADD_RIGHT(1, odd) ADD_LEFT(2, even) ADD_RIGHT(2, even) ADD_LEFT(3, spare)
            ADD_RIGHT(3, spare)
            : ROWS, COLUMN(0), [spare] "=&r"(spare)
            : [count] "r"(count - 1), [step] "r"(a->steps[0]), [step0] "r"(b->steps[0] - 4)
            : "memory");
    else /* no register is left for the count, so it comes in one that the loop then uses */
        __asm__ volatile(
            "lp.setup x0, %[spare], 1f\n"
            LOAD_B(0, left) LOAD_B(1, spare) LOAD_A(0, even) PACK(left, spare) LOAD_B(2, right)
            ADD_LEFT(0, even) LOAD_B(3, spare) LOAD_A(1, odd) PACK(right, spare) ADD_LEFT(1, odd)
            ADD_RIGHT(0, even) LOAD_A(2, even) ADD_RIGHT(1, odd) LOAD_A(3, odd) ADD_LEFT(2, even)
            ADD_RIGHT(2, even) ADD_LEFT(3, odd) "1: " ADD_RIGHT(3, odd)
            : ROWS, COLUMN(0), COLUMN(1), COLUMN(2), COLUMN(3), [spare] "+&r"(spare)
            : [step] "r"(a->steps[0]), STEP(0), STEP(1), STEP(2), STEP(3)
            : "memory");
    /* clang-format on */
}

/* Adds the outer products of a and b for each k. */
SPECIALISED void tile_accumulate(struct register_tile *tile, int height, struct cursor *a,
                                 enum spacing a_spacing, struct cursor *b, enum spacing b_spacing,
                                 struct terms terms)
{
    (void)height, (void)a_spacing;
    do {
        if (!tile->room)
            tile_end_run(tile);
        int count = imin(terms.count, tile->room);
        terms.count -= count;
        tile->room -= count;
        add_run(tile, a, b, b_spacing, count);
    } while (terms.count);
}
