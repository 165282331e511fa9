/* 3x3 depthwise convolution at a horizontal stride of 1. The window slides along a row, so each input is
 * loaded once for three taps. Other shapes go to depthwise_blocked.c. */
#include "../common/conv.h"

enum { K = 3 };

/* Pointers that advance along the K input rows of one output row. A row in the padding points to a zero,
 * with a step of 0. */
struct input_rows {
    const float *at[K];
    int steps[K];
};

SPECIALISED void input_rows_begin(struct input_rows *rows, const struct conv *conv, int c, int ho,
                                  const float *zero)
{
    int top = input_of(&conv->rows, ho, 0), corner = c * conv->x.channel + top * conv->x.row;
    for (int u = 0; u < K; u++) {
        int inside = (unsigned)(top + u) < (unsigned)conv->rows.in;
        rows->at[u] = inside ? conv->x.data + (corner + u * conv->x.row) : zero;
        rows->steps[u] = inside ? conv->x.column : 0;
    }
}

SPECIALISED void load_column(struct input_rows *rows, float column[K])
{
    for (int u = 0; u < K; u++)
        column[u] = *rows->at[u];
    for (int u = 0; u < K; u++) {
        const float *next = rows->at[u] + rows->steps[u];
        PIN(next);
        rows->at[u] = next;
    }
}

/* Returns whether the window is 3x3, moves by one column, and always covers some column of the input. */
static int can_slide(const struct conv *conv)
{
    const struct axis *columns = &conv->columns;
    return conv->rows.taps == K && columns->taps == K && columns->stride == 1 && columns->in >= K - 1 &&
           columns->out >= K - 1 && columns->pad >= 0 && columns->pad < K &&
           columns->out - columns->pad <= columns->in;
}

/* Loads the next input column, which completes one output, adds to the next, and begins a third. Returns
 * the completed output, and keeps the other two in `partial`. */
SPECIALISED float slide(struct input_rows *rows, float w[K][K], float partial[K - 1])
{
    float x[K];
    load_column(rows, x);
    float done = partial[0], middle = partial[1], fresh = w[0][0] * x[0];
    for (int u = 0; u < K; u++) {
        done += w[u][2] * x[u];
        middle += w[u][1] * x[u];
        if (u)
            fresh += w[u][0] * x[u];
    }
    partial[0] = middle;
    partial[1] = fresh;
    return done;
}

static void forward_rows(const struct conv *conv, int c, struct range hos)
{
    const float zero = 0;
    float w[K][K];
    for (int u = 0; u < K; u++)
        for (int v = 0; v < K; v++)
            w[u][v] = *weight(&conv->w, c, 0, u, v);
    int lead = K - 1 - conv->columns.pad, body = imin(conv->columns.out, conv->columns.in - lead);
    int tail = conv->columns.out - body, step = conv->y.column;
    for (int ho = hos.first; ho < hos.end; ho++) {
        struct input_rows rows;
        input_rows_begin(&rows, conv, c, ho, &zero);
        float partial[K - 1] = {0, 0}, *y = pixel(&conv->y, c, ho, 0);
        for (int j = lead; j > 0; j--)
            slide(&rows, w, partial);
        for (int j = body; j > 0; j--, y += step)
            *y = slide(&rows, w, partial);
        if (tail > 0)
            y[0] = partial[0];
        if (tail > 1)
            y[step] = partial[1];
    }
}

/* Computes y[c,ho,wo] by convolving each channel of x[c,h,w] with its own filter in w[c,kh,kw]. Every core
 * calls it. */
void dw_kernel_forward_tuned(void *arg)
{
    const struct conv *conv = arg;
    if (!can_slide(conv)) {
        dw_kernel_forward_blocked(arg);
        return;
    }
    int height = conv->rows.out;
    struct range mine = my_share(conv->cout * height);
    for (int c = mine.first / height; c * height < mine.end; c++)
        forward_rows(conv, c,
                     (struct range){imax(0, mine.first - c * height), imin(height, mine.end - c * height)});
}

/* Computes the input gradient dx[c,h,w] from dy[c,ho,wo] and w[c,kh,kw]. Every core calls it. */
void dw_kernel_input_grad_tuned(void *conv)
{
    conv_input_grad_by_phases(conv, dw_kernel_forward_tuned);
}

/* Loads the next input column and adds its products with three values of dy to `sums`. The column is tap 0
 * of the newest output, and taps 1 and 2 of the two before it. */
SPECIALISED void correlate(struct input_rows *rows, float sums[K][K], float newest, float previous,
                           float oldest)
{
    float x[K];
    load_column(rows, x);
    for (int u = 0; u < K; u++) {
        sums[u][2] += oldest * x[u];
        sums[u][1] += previous * x[u];
        sums[u][0] += newest * x[u];
    }
}

static NOINLINE void weight_grad_rows(const struct conv *conv, int c, struct range hos, float result[K][K])
{
    const float zero = 0;
    float sums[K][K];
    for (int u = 0; u < K; u++)
        for (int v = 0; v < K; v++)
            sums[u][v] = 0;
    int pad = conv->columns.pad, step = conv->y.column;
    int body = conv->columns.out - pad, used = imin(conv->columns.in, body + K - 1);
    for (int ho = hos.first; ho < hos.end; ho++) {
        struct input_rows rows;
        input_rows_begin(&rows, conv, c, ho, &zero);
        const float *dy = pixel(&conv->y, c, ho, pad);
        float previous = pad > 0 ? dy[-step] : 0, oldest = pad > 1 ? dy[-2 * step] : 0;
        int j = 0;
        /* Unrolled by three, so that the values of dy need not move between registers. */
        for (; j + 3 <= body; j += 3, dy += 3 * step) {
            float first = dy[0];
            correlate(&rows, sums, first, previous, oldest);
            oldest = dy[step];
            correlate(&rows, sums, oldest, first, previous);
            previous = dy[2 * step];
            correlate(&rows, sums, previous, oldest, first);
        }
        for (; j < used; j++, dy += step) {
            float newest = j < body ? *dy : 0;
            correlate(&rows, sums, newest, previous, oldest);
            oldest = previous;
            previous = newest;
        }
    }
    for (int u = 0; u < K; u++)
        for (int v = 0; v < K; v++)
            result[u][v] = sums[u][v];
}

static void put_window(const struct conv *conv, int c, float sums[K][K], int accumulate)
{
    for (int u = 0; u < K; u++)
        for (int v = 0; v < K; v++)
            put(weight(&conv->w, c, 0, u, v), sums[u][v], accumulate);
}

/* Computes the weight gradient dw[c,kh,kw] from x[c,h,w] and dy[c,ho,wo]. Every core calls it. */
void dw_kernel_weight_grad_tuned(void *arg)
{
    const struct conv *conv = arg;
    if (!can_slide(conv)) {
        dw_kernel_weight_grad_blocked(arg);
        return;
    }
    /* The work is divided by rows only if no channel is then split among more than two cores. The first of
     * the two writes its sums, and the second adds to them after the barrier. */
    int height = conv->rows.out, by_rows = conv->cout > NUM_CORES, unit = by_rows ? 1 : height;
    struct range mine = my_share(by_rows ? conv->cout * height : conv->cout);
    int first = mine.first * unit, end = mine.end * unit;
    int begun = first / height, skipped = first - begun * height;
    float sums[K][K];
    for (int c = begun + (skipped > 0); c * height < end; c++) {
        weight_grad_rows(conv, c, (struct range){0, imin(height, end - c * height)}, sums);
        put_window(conv, c, sums, conv->accumulate);
    }
    if (skipped)
        weight_grad_rows(conv, begun, (struct range){skipped, height}, sums);
    pi_cl_team_barrier();
    if (skipped)
        put_window(conv, begun, sums, 1);
}
