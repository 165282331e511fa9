/* A register tile: a block of 4x4 accumulators that stays in float registers. It computes sum[height,4] +=
 * a[height,k] b[k,4] as one outer product for each k, which takes 16 multiply-adds for 8 loads. The loop
 * is about 100 bytes long, so it fits in the private instruction cache together with the loop around it.
 * Each core works on tiles of its own.
 *
 * A tile that extends past an edge of the output repeats its last row or column. The duplicates get the
 * same sum, so they can be stored to the same place without a test. `height` must be a compile-time
 * constant, or the accumulators end up in memory. */
#pragma once

#include "share.h"

#define UNROLL _Pragma("GCC unroll 4")

enum { TILE = 4, HALF_TILE = TILE / 2 };

/* Where floats share the integer registers, there is room for only half a tile. */
#ifdef __riscv_zfinx
#define TALLEST_TILE HALF_TILE
#else
#define TALLEST_TILE TILE
#endif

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

/* Computes the offsets of TILE consecutive indices from `first`. Indices from `count` on repeat the last
 * valid offset. */
SPECIALISED void tile_offsets(int offsets[TILE], int first, int count, int stride)
{
    offsets[0] = first * stride;
    for (int i = 1; i < TILE; i++)
        offsets[i] = offsets[i - 1] + (stride & -(first + i < count));
}

/* Loads the accumulators from `out` if `accumulate` is set, and otherwise zeroes them. */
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

/* Pointers to the rows of a, or to the columns of b, which advance together along k. */
struct cursor {
    const float *at[TILE];
    int steps[TILE]; /* in bytes */
};

SPECIALISED void cursor_begin(struct cursor *cursor, const float *base, const int offsets[TILE], int step)
{
    for (int i = 0; i < TILE; i++) {
        cursor->at[i] = base + offsets[i];
        cursor->steps[i] = step * (int)sizeof(float);
    }
}

/* What is known at compile time about the strides of a cursor. It saves pointer updates in the inner loop. */
enum spacing {
    STRIDED,
    CONTIGUOUS, /* a step is one element, so two iterations need only one update */
    ADJACENT,   /* at[i] is at[0] + i, so only at[0] is kept */
};

/* Where an iteration stands in the loop over k. INITIAL sets the accumulators instead of adding to them, a
 * pair is the loop unrolled by two, and LAST loads nothing for a next iteration. */
enum loop_position { INITIAL, SINGLE, FIRST_OF_PAIR, SECOND_OF_PAIR, LAST };

SPECIALISED void cursor_advance(struct cursor *cursor, int i, enum spacing spacing,
                                enum loop_position position)
{
    if ((spacing == ADJACENT && i > 0) || (spacing == CONTIGUOUS && position == FIRST_OF_PAIR))
        return;
    const char *at = (const char *)cursor->at[i];
    PIN(at);
    at +=
        spacing != CONTIGUOUS ? cursor->steps[i] : (position == SECOND_OF_PAIR ? 2 : 1) * (int)sizeof(float);
    PIN(at);
    cursor->at[i] = (const float *)at;
}

SPECIALISED float load_operand(const struct cursor *cursor, int i, enum spacing spacing, int is_second)
{
    return pinned(spacing == ADJACENT ? cursor->at[0][i] : cursor->at[i][spacing == CONTIGUOUS && is_second]);
}

struct operands {
    float a[TILE], b[TILE];
};

/* Runs one iteration of the loop over k, which adds one product to each accumulator. Its first operands
 * are already in `f`, and it loads those of the next iteration.
 *
 * Two cores share an FPU. A compiler would schedule all the loads first, so both cores would want the FPU
 * in the same cycles and leave it idle in the same cycles. The order is therefore pinned, with a load or a
 * pointer update after each product. */
SPECIALISED void add_outer_product(struct register_tile *tile, int height, struct cursor *a,
                                   enum spacing a_spacing, struct cursor *b, enum spacing b_spacing,
                                   struct operands *f, enum loop_position position)
{
    UNROLL
    for (int i = 0; i < height; i++) {
        UNROLL
        for (int j = 0; j < TILE; j++) {
            tile->sum[i][j] =
                pinned(position == INITIAL ? f->a[i] * f->b[j] : pinned(tile->sum[i][j]) + f->a[i] * f->b[j]);

            int last_row = i + 1 == height;
            if (i == 0 && j < 2) {
                f->b[j + 2] = load_operand(b, j + 2, b_spacing, position == SECOND_OF_PAIR);
            } else if (j == 2 && !last_row) {
                f->a[i + 1] = load_operand(a, i + 1, a_spacing, position == SECOND_OF_PAIR);
            } else if (position == LAST) {
                continue;
            } else if (j == 3) {
                cursor_advance(a, i, a_spacing, position);
            } else if (j == 2) {
                f->a[0] = load_operand(a, 0, a_spacing, position == FIRST_OF_PAIR);
            } else if (!last_row) {
                cursor_advance(b, 2 * (i - 1) + j, b_spacing, position);
            } else {
                if (height == HALF_TILE) { /* a half tile has no middle rows to advance b in */
                    cursor_advance(b, j, b_spacing, position);
                    cursor_advance(b, j + 2, b_spacing, position);
                }
                f->b[j] = load_operand(b, j, b_spacing, position == FIRST_OF_PAIR);
            }
        }
    }
}

SPECIALISED void load_first_operands(struct operands *f, const struct cursor *a, enum spacing a_spacing,
                                     const struct cursor *b, enum spacing b_spacing)
{
    f->a[0] = load_operand(a, 0, a_spacing, 0);
    f->b[0] = load_operand(b, 0, b_spacing, 0);
    f->b[1] = load_operand(b, 1, b_spacing, 0);
}

/* Sets the accumulators to the products of the first iteration, because zeroing them would occupy the FPU
 * just as long. There must be at least one more iteration. */
SPECIALISED void tile_begin_with_products(struct register_tile *tile, int height, struct cursor *a,
                                          enum spacing a_spacing, struct cursor *b, enum spacing b_spacing)
{
    struct operands f;
    load_first_operands(&f, a, a_spacing, b, b_spacing);
    add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, INITIAL);
}

/* The values of k, of which there is at least one. A hardware loop counts them, and a branch looks for the
 * one at which the first cursor of a is `last`. */
struct terms {
    int count;
    const float *last;
};

#if XPULP_ASSEMBLY

/* How many steps the cursors take in tile_accumulate, besides those from the first k to the last. */
enum { STEPS_PAST_LAST = 1 };

#define LOAD(value, step) "p.lw %[" #value "], %[" #step "](%[at_" #value "]!)\n"
#define ADD(i, j) "fmadd.s %[sum" #i #j "], %[a" #i "], %[b" #j "], %[sum" #i #j "]\n"
#define OPERAND(cursor, i) [cursor##i] "=&r"(f.cursor[i]), [at_##cursor##i] "+&r"(cursor->at[i])
#define COLUMN(j) [sum0##j] "+&r"(tile->sum[0][j]), [sum1##j] "+&r"(tile->sum[1][j]), OPERAND(b, j)
#define STEP(j) [step##j] "r"(b->steps[j])

/* The same as below for half a tile, as a hardware loop of 6 loads and 8 multiply-adds. No two loads are
 * neighbours, so that two cores keep their FPU busy. The last k is outside the loop, and loads nothing ahead.
 */
SPECIALISED void tile_accumulate(struct register_tile *tile, int height, struct cursor *a,
                                 enum spacing a_spacing, struct cursor *b, enum spacing b_spacing,
                                 struct terms terms)
{
    (void)height, (void)a_spacing, (void)b_spacing;
    struct operands f;
    /* clang-format off */
    __asm__ volatile(
        LOAD(a0, step) LOAD(b0, step0) LOAD(b1, step1) LOAD(a1, step)
        "beqz %[count], 2f\n lp.setup x0, %[count], 1f\n"
        ADD(0, 0) LOAD(b2, step2) ADD(1, 0) LOAD(b3, step3) ADD(0, 1) LOAD(b0, step0) ADD(0, 2)
        ADD(0, 3) LOAD(a0, step) ADD(1, 1) LOAD(b1, step1) ADD(1, 2) ADD(1, 3) "1: " LOAD(a1, step)
        "2: " ADD(0, 0) LOAD(b2, step2) ADD(1, 0) LOAD(b3, step3) ADD(0, 1) ADD(1, 1)
        ADD(0, 2) ADD(1, 2) ADD(0, 3) ADD(1, 3)
        : OPERAND(a, 0), OPERAND(a, 1), COLUMN(0), COLUMN(1), COLUMN(2), COLUMN(3)
        : [count] "r"(terms.count - 1), [step] "r"(a->steps[0]), STEP(0), STEP(1), STEP(2), STEP(3)
        : "memory");
    /* clang-format on */
}

#else

enum { STEPS_PAST_LAST = 0 };

/* Adds the outer products of a and b for each k. The cursors are left pointing at the last k. */
SPECIALISED void tile_accumulate(struct register_tile *tile, int height, struct cursor *a,
                                 enum spacing a_spacing, struct cursor *b, enum spacing b_spacing,
                                 struct terms terms)
{
    struct operands f;
    load_first_operands(&f, a, a_spacing, b, b_spacing);
    if (a_spacing == CONTIGUOUS)
        for (const float *paired = terms.last - ((terms.last - a->at[0]) & 1); a->at[0] != paired;) {
            add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, FIRST_OF_PAIR);
            add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, SECOND_OF_PAIR);
        }
    while (a->at[0] != terms.last)
        add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, SINGLE);
    add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, LAST);
}

#endif
