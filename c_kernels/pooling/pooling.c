/* Max and average pooling, in CHW. Windows may overlap, so each core takes whole channels. The output has
 * ho = (h + top + bottom - kh) / sh + 1 rows, and likewise wo columns. */
#include "../common/share.h"
#include "../kernels.h"

/* The part of a window that lies inside the input. It is never empty. */
struct patch {
    int corner, height, width;
};

/* Runs the block that follows for each window of the channels `mine`, in the order of the outputs. */
#define FOR_EACH_WINDOW(s, mine)                                                                             \
    for (int c = mine.first; c < mine.end; c++)                                                              \
        for (int row = -s->top; row + s->kh <= s->h + s->bottom; row += s->sh)                               \
            for (int column = -s->left; column + s->kw <= s->w + s->right; column += s->sw)

static inline struct patch patch_at(const struct pool_shape *s, int c, int row, int column)
{
    int i = imax(0, row), j = imax(0, column);
    return (struct patch){(c * s->h + i) * s->w + j, imin(s->h, row + s->kh) - i,
                          imin(s->w, column + s->kw) - j};
}

/* Returns the index of the largest element. In a tie, it is that of the first. */
static int argmax(const real_t *x, struct patch patch, int w)
{
    int best = patch.corner;
    float largest = x[best];
    for (int u = 0, start = patch.corner; u < patch.height; u++, start += w)
        for (int at = start; at < start + patch.width; at++)
            if (x[at] > largest) {
                largest = x[at];
                best = at;
            }
    return best;
}

static int outputs_per_channel(const struct pool_shape *s)
{
    return steps_below(s->h + s->top + s->bottom - s->kh + 1, s->sh) *
           steps_below(s->w + s->left + s->right - s->kw + 1, s->sw);
}

static void clear_channels(real_t *dx, struct range channels, const struct pool_shape *s)
{
    for (int i = channels.first * s->h * s->w; i < channels.end * s->h * s->w; i++)
        dx[i] = 0;
}

/* Sets each element of y[c,ho,wo] to the maximum of its window in x[c,h,w]. Every core calls it. */
void maxpool(const real_t *x, real_t *y, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    y += mine.first * outputs_per_channel(s);
    FOR_EACH_WINDOW (s, mine) {
        *y++ = rounded(x[argmax(x, patch_at(s, c, row, column), s->w)]);
    }
}

/* Computes dx[c,h,w] by adding each element of dy[c,ho,wo] at the place where its window in x[c,h,w] has
 * its maximum. Every core calls it. */
void maxpool_input_grad(const real_t *x, const real_t *dy, real_t *dx, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    clear_channels(dx, mine, s);
    dy += mine.first * outputs_per_channel(s);
    FOR_EACH_WINDOW (s, mine) {
        int best = argmax(x, patch_at(s, c, row, column), s->w);
        dx[best] = rounded((float)dx[best] + *dy++);
    }
}

/* Sets each element of y[c,ho,wo] to the mean of its window in x[c,h,w]. Every core calls it. */
void avgpool(const real_t *x, real_t *y, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    float scale = 1.0f / (s->kh * s->kw);
    y += mine.first * outputs_per_channel(s);
    FOR_EACH_WINDOW (s, mine) {
        struct patch patch = patch_at(s, c, row, column);
        float sum = 0;
        for (int u = 0; u < patch.height; u++)
            for (int v = 0; v < patch.width; v++)
                sum += x[patch.corner + u * s->w + v];
        *y++ = rounded(sum * scale);
    }
}

/* Computes dx[c,h,w] by spreading each element of dy[c,ho,wo] evenly over its window. Every core calls it. */
void avgpool_input_grad(const real_t *dy, real_t *dx, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    float scale = 1.0f / (s->kh * s->kw);
    clear_channels(dx, mine, s);
    dy += mine.first * outputs_per_channel(s);
    FOR_EACH_WINDOW (s, mine) {
        struct patch patch = patch_at(s, c, row, column);
        float part = *dy++ * scale;
        for (int u = 0; u < patch.height; u++)
            for (real_t *to = dx + patch.corner + u * s->w, *end = to + patch.width; to < end; to++)
                *to = rounded(*to + part);
    }
}
