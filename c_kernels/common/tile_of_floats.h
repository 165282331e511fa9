/* The register tile with a float for each sum. register_tile.h includes it. */
#pragma once

/* Where floats share the integer registers, there is room for only half a tile. */
#ifdef __riscv_zfinx
#define TALLEST_TILE HALF_TILE
#else
#define TALLEST_TILE TILE
#endif

struct register_tile {
    float sum[TILE][TILE];
};

SPECIALISED void tile_clear(struct register_tile *tile, int height)
{
    for (int i = 0; i < height; i++)
        for (int j = 0; j < TILE; j++)
            tile->sum[i][j] = 0;
}

SPECIALISED void tile_set(struct register_tile *tile, int i, int j, real_t value)
{
    tile->sum[i][j] = value;
}

SPECIALISED real_t tile_get(const struct register_tile *tile, int i, int j)
{
    return rounded(tile->sum[i][j]);
}

/* Whether the columns of a matrix with these strides can be read with ADJACENT. */
SPECIALISED int is_adjacent(const real_t *matrix, int row, int column)
{
    (void)matrix, (void)row;
    return column == 1;
}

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
        spacing != CONTIGUOUS ? cursor->steps[i] : (position == SECOND_OF_PAIR ? 2 : 1) * (int)sizeof(real_t);
    PIN(at);
    cursor->at[i] = (const real_t *)at;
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
        for (const real_t *paired = terms.last - ((terms.last - a->at[0]) & 1); a->at[0] != paired;) {
            add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, FIRST_OF_PAIR);
            add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, SECOND_OF_PAIR);
        }
    while (a->at[0] != terms.last)
        add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, SINGLE);
    add_outer_product(tile, height, a, a_spacing, b, b_spacing, &f, LAST);
}

#endif
