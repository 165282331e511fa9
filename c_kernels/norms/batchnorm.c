/* Batch normalisation of x[batch,c,h,w], with a scale and a shift for each channel. A core takes whole
 * channels. The moments are those of the batch, unless mean[c] and var[c] are given. */
#include "moments.h"

static struct group channel_of(int batch, int c, int height, int width)
{
    return (struct group){batch, height * width, c * height * width};
}

static struct moments moments_for(const real_t *x, struct group group, const real_t *mean, const real_t *var,
                                  int i)
{
    return mean ? (struct moments){mean[i], var[i]} : moments_of(x, group, 1);
}

/* The sums over a channel of dy, and of dy times x less its mean. */
struct sums {
    float plain, centred;
};

static struct sums sums_of(const real_t *x, const real_t *dy, struct group group, float mean)
{
    struct sums sums = {0, 0};
    FOR_EACH_ELEMENT (at, group) {
        sums.plain += dy[at];
        sums.centred += (x[at] - mean) * dy[at];
    }
    return sums;
}

/* Computes y[batch,c,h,w] with the scale w[c] and the shift b[c]. It also writes the moments to batch_mean[c]
 * and batch_var[c], unless those are NULL. Every core calls it. */
void batchnorm(const real_t *x, const real_t *w, const real_t *b, real_t *y, const real_t *mean,
               const real_t *var, real_t *batch_mean, real_t *batch_var, int batch, int c, int height,
               int width, float eps)
{
    struct group group = channel_of(batch, c, height, width);
    struct range mine = my_share(c);
    for (int i = mine.first; i < mine.end; i++) {
        const real_t *from = x + i * group.length;
        real_t *to = y + i * group.length;
        struct moments moments = moments_for(from, group, mean, var, i);
        float scale = scale_for(moments, eps) * w[i], shift = b[i];
        FOR_EACH_ELEMENT (at, group) {
            to[at] = rounded((from[at] - moments.mean) * scale + shift);
        }
        if (batch_mean) {
            batch_mean[i] = rounded(moments.mean);
            batch_var[i] = rounded(moments.variance);
        }
    }
}

/* Computes dw[c] and db[c] from x[batch,c,h,w] and dy[batch,c,h,w]. Every core calls it. */
void batchnorm_weight_grad(const real_t *x, const real_t *dy, real_t *dw, real_t *db, const real_t *mean,
                           const real_t *var, int batch, int c, int height, int width, float eps)
{
    struct group group = channel_of(batch, c, height, width);
    struct range mine = my_share(c);
    for (int i = mine.first; i < mine.end; i++) {
        int first = i * group.length;
        struct moments moments = moments_for(x + first, group, mean, var, i);
        struct sums sums = sums_of(x + first, dy + first, group, moments.mean);
        dw[i] = rounded(sums.centred * scale_for(moments, eps));
        db[i] = rounded(sums.plain);
    }
}

/* Computes dx[batch,c,h,w]. With z the normalised x, it is dy - mean(dy) - z mean(dy z), times both scales.
 * Moments that are given do not depend on x, and leave only the first term. Every core calls it. */
void batchnorm_input_grad(const real_t *x, const real_t *w, const real_t *dy, real_t *dx, const real_t *mean,
                          const real_t *var, int batch, int c, int height, int width, float eps)
{
    struct group group = channel_of(batch, c, height, width);
    struct range mine = my_share(c);
    for (int i = mine.first; i < mine.end; i++) {
        const real_t *from = x + i * group.length, *passed = dy + i * group.length;
        real_t *to = dx + i * group.length;
        struct moments moments = moments_for(from, group, mean, var, i);
        struct sums sums = mean ? (struct sums){0, 0} : sums_of(from, passed, group, moments.mean);
        float scale = scale_for(moments, eps), both = scale * w[i];
        float level = sums.plain * share_of_one(group),
              tilt = sums.centred * share_of_one(group) * scale * scale;
        FOR_EACH_ELEMENT (at, group) {
            to[at] = rounded((passed[at] - level - (from[at] - moments.mean) * tilt) * both);
        }
    }
}
