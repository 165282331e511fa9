/* The normalisation of each row of x[rows,n], with a scale w[n]. With `is_centred` the mean is subtracted,
 * and there is a shift b[n]. Every core calls these. */
#pragma once

#include "moments.h"

SPECIALISED void rows_forward(const real_t *x, const real_t *w, const real_t *b, real_t *y, int rows, int n,
                              float eps, int is_centred)
{
    struct range mine = my_share(rows);
    for (int at = mine.first * n; at < mine.end * n; at += n) {
        struct moments moments = moments_of(x + at, (struct group){1, n, 0}, is_centred);
        float scale = scale_for(moments, eps);
        for (int j = 0; j < n; j++)
            y[at + j] = rounded((x[at + j] - moments.mean) * scale * w[j] + (is_centred ? (float)b[j] : 0));
    }
}

/* The cores share out the rows for the moments, and then the columns for the sums. */
SPECIALISED void rows_weight_grad(const real_t *x, const real_t *dy, real_t *dw, real_t *db, float *scratch,
                                  int rows, int n, float eps, int is_centred)
{
    float *means = scratch, *scales = scratch + rows;
    struct range mine = my_share(rows);
    for (int i = mine.first; i < mine.end; i++) {
        struct moments moments = moments_of(x + i * n, (struct group){1, n, 0}, is_centred);
        means[i] = moments.mean;
        scales[i] = scale_for(moments, eps);
    }
    pi_cl_team_barrier();
    mine = my_share(n);
    for (int j = mine.first; j < mine.end; j++) {
        float scaled = 0, plain = 0;
        for (int i = 0; i < rows; i++) {
            scaled += (x[i * n + j] - means[i]) * scales[i] * dy[i * n + j];
            plain += dy[i * n + j];
        }
        dw[j] = rounded(scaled);
        if (is_centred)
            db[j] = rounded(plain);
    }
}

/* With z the normalised x and g = dy w, dx is (g - mean(g) - z mean(g z)) times the scale. */
SPECIALISED void rows_input_grad(const real_t *x, const real_t *w, const real_t *dy, real_t *dx, int rows,
                                 int n, float eps, int is_centred)
{
    const struct group row = {1, n, 0};
    struct range mine = my_share(rows);
    for (int at = mine.first * n; at < mine.end * n; at += n) {
        struct moments moments = moments_of(x + at, row, is_centred);
        float scale = scale_for(moments, eps), level = 0, tilt = 0;
        for (int j = 0; j < n; j++) {
            float passed = (float)dy[at + j] * w[j];
            level += passed;
            tilt += passed * (x[at + j] - moments.mean);
        }
        level *= is_centred ? share_of_one(row) : 0;
        tilt *= share_of_one(row) * scale * scale;
        for (int j = 0; j < n; j++)
            dx[at + j] =
                rounded(((float)dy[at + j] * w[j] - level - (x[at + j] - moments.mean) * tilt) * scale);
    }
}
