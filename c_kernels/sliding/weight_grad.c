/* The weight gradient with a sliding window. Each input is multiplied by dy of every output that it belongs
 * to. */
#include "window.h"

/* clang's code is faster with ==, but then PULP's GCC 5.4 gives the hardware loop a wrong count. */
#ifdef __clang__
#define REACHES(n, end) ((n) == (end))
#else
#define REACHES(n, end) ((n) >= (end))
#endif

struct correlation {
    float sums[MOST_ROWS][MOST_TAPS];
    float dy[MOST_TAPS]; /* a ring, of the outputs that the inputs of a step belong to */
};

/* Takes one step, whose own output is at `oldest` in the ring. The newest output takes the place before it.
 * The inputs of the step that are not padding are `inside`. */
SPECIALISED void correlate(struct window window, struct input_rows *rows, struct correlation *state,
                           int oldest, float newest, struct range inside)
{
    int ring = overlap(window) + 1;
    state->dy[(oldest + ring - 1) % ring] = newest;
    UNROLL_ALL
    for (int s = 0; s < window.stride; s++) {
        if (__builtin_expect(s < inside.first || s >= inside.end, 0))
            continue;
        float x[MOST_ROWS];
        load_column(rows, window.rows, 1, x);
        UNROLL_ALL
        for (int u = 0; u < window.rows; u++) {
            UNROLL_ALL
            for (int ahead = 0; ahead < ring; ahead++)
                if (tap_of(window, s, ahead) >= 0)
                    state->sums[u][tap_of(window, s, ahead)] += state->dy[(oldest + ahead) % ring] * x[u];
        }
    }
}

/* The steps of one row. */
struct row_plan {
    int column;  /* of the first input of the first step */
    int early;   /* values of dy to load before that */
    int left;    /* steps that begin in the padding */
    int steps;   /* after those */
    int whole;   /* of those steps, how many do not end in the padding; a stride is at most 2 */
    int loading; /* of all steps, how many have a dy to load */
};

SPECIALISED struct row_plan plan_row(const struct axis *columns, struct window window)
{
    struct steps steps = steps_along(columns, window);
    int ahead = overlap(window), first = imin(imin(0, steps.first), columns->out - ahead);
    int end = imax(first, steps.end), inner_first = imin(end, steps.inner.first);
    return (struct row_plan){steps.lead + first * window.stride,
                             first + ahead,
                             inner_first - first,
                             end - inner_first,
                             steps.inner.end - inner_first,
                             columns->out - ahead - first};
}

SPECIALISED void correlate_row(struct window window, const struct row_plan *plan, int width,
                               struct input_rows *rows, struct correlation *state, const real_t *dy,
                               int dy_step)
{
    int ring = overlap(window) + 1;
    UNROLL_ALL
    for (int ahead = 0; ahead < overlap(window); ahead++)
        state->dy[ahead] = overlap(window) - ahead <= plan->early ? load_and_advance(&dy, dy_step) : 0;
    for (int n = 0; n < plan->left; n++) {
        int column = plan->column + n * window.stride;
        correlate(window, rows, state, 0, n < plan->loading ? load_and_advance(&dy, dy_step) : 0,
                  (struct range){-column, width - column});
        const struct correlation shifted = *state; /* in place, this is a memmove, and dy stays in memory */
        UNROLL_ALL
        for (int ahead = 0; ahead < overlap(window); ahead++)
            state->dy[ahead] = shifted.dy[ahead + 1];
    }
    /* Each place in the ring has code of its own, so that no value has to move. */
    for (int n = 0, loading = plan->loading - plan->left;;) {
        UNROLL_ALL
        for (int oldest = 0; oldest < ring; oldest++, n++) {
            if (REACHES(n, plan->steps))
                return;
            float newest = __builtin_expect(n < loading, 1) ? load_and_advance(&dy, dy_step) : 0;
            correlate(window, rows, state, oldest, newest,
                      (struct range){0, n < plan->whole ? window.stride : 1});
        }
        __asm__ volatile(""); /* or clang joins the two loops, and warns that it cannot unroll this one */
    }
}

/* Sums the filter's rows from u on, over the output rows `hos` of channel c. */
SPECIALISED void sum_pass(struct window window, const struct conv *conv, const struct row_plan *given, int c,
                          int u, struct range hos, float result[MOST_ROWS][MOST_TAPS])
{
    const real_t zero = 0;
    const struct row_plan plan = *given;
    const struct image input = conv->x;
    struct correlation state = {0};
    int top = input_of(&conv->rows, hos.first, u), down = conv->rows.stride, height = conv->rows.in;
    int offset = c * input.channel + top * input.row + imax(0, plan.column) * input.column;
    uintptr_t corner = (uintptr_t)input.data + offset * ELEMENT_BYTES;
    const real_t *dy = pixel(&conv->y, c, hos.first, 0);
    for (int n = hos.end - hos.first; n > 0;
         n--, top += down, corner += down * input.row * ELEMENT_BYTES, dy += conv->y.row) {
        if (window.rows == 1 && (unsigned)top >= (unsigned)height)
            continue;
        struct input_rows rows;
        input_rows_begin(&rows, window.rows, corner, top, &input, height, &zero);
        correlate_row(window, &plan, conv->columns.in, &rows, &state, dy, conv->y.column * ELEMENT_BYTES);
    }
    UNROLL_ALL
    for (int r = 0; r < window.rows; r++) {
        UNROLL_ALL
        for (int v = 0; v < window.taps; v++)
            result[r][v] = state.sums[r][v];
    }
}

typedef void pass(const struct conv *conv, const struct row_plan *plan, int c, int u, struct range hos,
                  float result[MOST_ROWS][MOST_TAPS]);

SPECIALISED void put_sums(struct window window, const struct conv *conv, int c, int u,
                          float sums[MOST_ROWS][MOST_TAPS], int accumulate)
{
    for (int r = 0; r < window.rows; r++)
        for (int v = 0; v < window.taps; v++)
            put(weight(&conv->w, c, 0, u + r, v), sums[r][v], accumulate);
}

/* The unit of work is one pass over one channel. It is divided by rows only if no unit is then split among
 * more than two cores. The first of the two writes its sums, and the second adds to them after the barrier.
 */
SPECIALISED void weight_grad(struct window window, const struct conv *conv, pass *sum)
{
    const struct row_plan plan = plan_row(&conv->columns, window);
    int passes = window.rows == 1 ? conv->rows.taps : 1, units = conv->cout * passes;
    int height = conv->rows.out, by_rows = units > NUM_CORES, scale = by_rows ? 1 : height;
    struct range mine = my_share(by_rows ? units * height : units);
    int first = mine.first * scale, end = mine.end * scale;
    int begun = first / height, skipped = first - begun * height;
    float sums[MOST_ROWS][MOST_TAPS];
    for (int unit = begun + (skipped > 0); unit * height < end; unit++) {
        sum(conv, &plan, unit / passes, unit % passes, (struct range){0, imin(height, end - unit * height)},
            sums);
        put_sums(window, conv, unit / passes, unit % passes, sums, conv->accumulate);
    }
    if (skipped)
        sum(conv, &plan, begun / passes, begun % passes, (struct range){skipped, height}, sums);
    pi_cl_team_barrier();
    if (skipped)
        put_sums(window, conv, begun / passes, begun % passes, sums, 1);
}

#define KERNEL(name, ...)                                                                                    \
    static NOINLINE void sum_##name(const struct conv *conv, const struct row_plan *plan, int c, int u,      \
                                    struct range hos, float result[MOST_ROWS][MOST_TAPS])                    \
    {                                                                                                        \
        sum_pass((struct window){__VA_ARGS__}, conv, plan, c, u, hos, result);                               \
    }                                                                                                        \
    static NOINLINE void weight_grad_##name(const struct conv *conv)                                         \
    {                                                                                                        \
        weight_grad((struct window){__VA_ARGS__}, conv, sum_##name);                                         \
    }
EACH_WINDOW(KERNEL)

/* Computes the weight gradient dw[c,kh,kw] from x[c,h,w] and dy[c,ho,wo]. */
int sliding_weight_grad(const struct conv *conv)
{
#define TRY(name, ...)                                                                                       \
    if (suits(conv, (struct window){__VA_ARGS__})) {                                                         \
        weight_grad_##name(conv);                                                                            \
        return 1;                                                                                            \
    }
    EACH_WINDOW(TRY)
    return 0;
}
