/* 3x3 depthwise convolution at a horizontal stride of 1. The window slides along a row, so each input is
 * loaded once for three taps. Other shapes go to depthwise_blocked.c. */
#include "../common/conv.h"

enum { K = 3 };

/* Walks along the K input rows under a row of outputs. A row in the padding reads a zero, and stays there. */
struct band {
    const float *at[K];
    int steps[K];
};

SPECIALISED void band_begin(struct band *band, const struct conv *conv, int c, int ho, const float *zero)
{
    int top = input_of(&conv->rows, ho, 0), corner = c * conv->x.channel + top * conv->x.row;
    for (int u = 0; u < K; u++) {
        int inside = (unsigned)(top + u) < (unsigned)conv->rows.in;
        band->at[u] = inside ? conv->x.data + (corner + u * conv->x.row) : zero;
        band->steps[u] = inside ? conv->x.column : 0;
    }
}

SPECIALISED void band_next(struct band *band, float column[K])
{
    for (int u = 0; u < K; u++)
        column[u] = *band->at[u];
    for (int u = 0; u < K; u++) {
        const float *next = band->at[u] + band->steps[u];
        PIN(next);
        band->at[u] = next;
    }
}

/* Whether the window is 3x3, moves by one column, and always covers some column of the input. */
static int slides(const struct conv *conv)
{
    const struct axis *columns = &conv->columns;
    return conv->rows.taps == K && columns->taps == K && columns->stride == 1 && columns->in >= K - 1 &&
           columns->out >= K - 1 && columns->pad >= 0 && columns->pad < K &&
           columns->out - columns->pad <= columns->in;
}

/* An input column ends one output, continues the next, and begins a third. */
SPECIALISED float slide(struct band *band, float w[K][K], float open[K - 1])
{
    float x[K];
    band_next(band, x);
    float done = open[0], middle = open[1], fresh = w[0][0] * x[0];
    for (int u = 0; u < K; u++) {
        done += w[u][2] * x[u];
        middle += w[u][1] * x[u];
        if (u)
            fresh += w[u][0] * x[u];
    }
    open[0] = middle;
    open[1] = fresh;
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
        struct band band;
        band_begin(&band, conv, c, ho, &zero);
        float open[K - 1] = {0, 0}, *y = pixel(&conv->y, c, ho, 0);
        for (int j = lead; j > 0; j--)
            slide(&band, w, open);
        for (int j = body; j > 0; j--, y += step)
            *y = slide(&band, w, open);
        if (tail > 0)
            y[0] = open[0];
        if (tail > 1)
            y[step] = open[1];
    }
}

void dw_kernel_forward_tuned(void *arg)
{
    const struct conv *conv = arg;
    if (!slides(conv)) {
        dw_kernel_forward_blocked(arg);
        return;
    }
    int height = conv->rows.out;
    struct range mine = my_share(conv->cout * height);
    for (int c = mine.first / height; c * height < mine.end; c++)
        forward_rows(conv, c,
                     (struct range){imax(0, mine.first - c * height), imin(height, mine.end - c * height)});
}

void dw_kernel_input_grad_tuned(void *conv)
{
    conv_input_grad_by_phases(conv, dw_kernel_forward_tuned);
}

/* An input column is tap 0 of the newest output, and taps 1 and 2 of the two before it. */
SPECIALISED void correlate(struct band *band, float sums[K][K], float newest, float previous, float oldest)
{
    float x[K];
    band_next(band, x);
    for (int u = 0; u < K; u++) {
        sums[u][2] += oldest * x[u];
        sums[u][1] += previous * x[u];
        sums[u][0] += newest * x[u];
    }
}

static APART void weight_grad_rows(const struct conv *conv, int c, struct range hos, float result[K][K])
{
    const float zero = 0;
    float sums[K][K];
    for (int u = 0; u < K; u++)
        for (int v = 0; v < K; v++)
            sums[u][v] = 0;
    int pad = conv->columns.pad, step = conv->y.column;
    int body = conv->columns.out - pad, used = imin(conv->columns.in, body + K - 1);
    for (int ho = hos.first; ho < hos.end; ho++) {
        struct band band;
        band_begin(&band, conv, c, ho, &zero);
        const float *dy = pixel(&conv->y, c, ho, pad);
        float previous = pad > 0 ? dy[-step] : 0, oldest = pad > 1 ? dy[-2 * step] : 0;
        int j = 0;
        /* Three columns at once, so that the values of dy need not change registers. */
        for (; j + 3 <= body; j += 3, dy += 3 * step) {
            float first = dy[0];
            correlate(&band, sums, first, previous, oldest);
            oldest = dy[step];
            correlate(&band, sums, oldest, first, previous);
            previous = dy[2 * step];
            correlate(&band, sums, previous, oldest, first);
        }
        for (; j < used; j++, dy += step) {
            float newest = j < body ? *dy : 0;
            correlate(&band, sums, newest, previous, oldest);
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

void dw_kernel_weight_grad_tuned(void *arg)
{
    const struct conv *conv = arg;
    if (!slides(conv)) {
        dw_kernel_weight_grad_blocked(arg);
        return;
    }
    /* Rows are shared out only where a channel then falls to two cores at most. The first writes its sums,
     * and the second adds to them after the barrier. */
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
