/* Max and average pooling, in CHW and without padding. Windows may overlap, so each core takes whole
 * channels. The output has ho = (h - kh) / sh + 1 rows and wo = (w - kw) / sw + 1 columns. */
#include "../common/share.h"
#include "../kernels.h"

/* Returns the offset of the largest element in the window. In a tie, it is that of the first. */
static int argmax(const float *window, const struct pool_shape *s)
{
    int best = 0;
    float top = window[0];
    for (int u = 0; u < s->kh; u++)
        for (int at = u * s->w; at < u * s->w + s->kw; at++)
            if (window[at] > top) {
                top = window[at];
                best = at;
            }
    return best;
}

static int outputs_per_channel(const struct pool_shape *s)
{
    return steps_below(s->h - s->kh + 1, s->sh) * steps_below(s->w - s->kw + 1, s->sw);
}

static void clear_channels(float *dx, struct range channels, const struct pool_shape *s)
{
    for (int i = channels.first * s->h * s->w; i < channels.end * s->h * s->w; i++)
        dx[i] = 0;
}

/* Sets each element of y[c,ho,wo] to the maximum of its window in x[c,h,w]. Every core calls it. */
void maxpool(const float *x, float *y, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    y += mine.first * outputs_per_channel(s);
    for (int c = mine.first; c < mine.end; c++)
        for (int row = 0; row + s->kh <= s->h; row += s->sh)
            for (int column = 0; column + s->kw <= s->w; column += s->sw) {
                const float *window = x + (c * s->h + row) * s->w + column;
                *y++ = window[argmax(window, s)];
            }
}

/* Computes dx[c,h,w] by adding each element of dy[c,ho,wo] at the place where its window in x[c,h,w] has
 * its maximum. Every core calls it. */
void maxpool_input_grad(const float *x, const float *dy, float *dx, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    clear_channels(dx, mine, s);
    dy += mine.first * outputs_per_channel(s);
    for (int c = mine.first; c < mine.end; c++)
        for (int row = 0; row + s->kh <= s->h; row += s->sh)
            for (int column = 0; column + s->kw <= s->w; column += s->sw) {
                int corner = (c * s->h + row) * s->w + column;
                dx[corner + argmax(x + corner, s)] += *dy++;
            }
}

/* Sets each element of y[c,ho,wo] to the mean of its window in x[c,h,w]. Every core calls it. */
void avgpool(const float *x, float *y, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    float scale = 1.0f / (s->kh * s->kw);
    y += mine.first * outputs_per_channel(s);
    for (int c = mine.first; c < mine.end; c++)
        for (int row = 0; row + s->kh <= s->h; row += s->sh)
            for (int column = 0; column + s->kw <= s->w; column += s->sw) {
                const float *window = x + (c * s->h + row) * s->w + column;
                float sum = 0;
                for (int u = 0; u < s->kh; u++)
                    for (int v = 0; v < s->kw; v++)
                        sum += window[u * s->w + v];
                *y++ = sum * scale;
            }
}

/* Computes dx[c,h,w] by spreading each element of dy[c,ho,wo] evenly over its window. Every core calls it. */
void avgpool_input_grad(const float *dy, float *dx, const struct pool_shape *s)
{
    struct range mine = my_share(s->c);
    float scale = 1.0f / (s->kh * s->kw);
    clear_channels(dx, mine, s);
    dy += mine.first * outputs_per_channel(s);
    for (int c = mine.first; c < mine.end; c++)
        for (int row = 0; row + s->kh <= s->h; row += s->sh)
            for (int column = 0; column + s->kw <= s->w; column += s->sw) {
                float *window = dx + (c * s->h + row) * s->w + column, part = *dy++ * scale;
                for (int u = 0; u < s->kh; u++)
                    for (int v = 0; v < s->kw; v++)
                        window[u * s->w + v] += part;
            }
}
