/* Instance normalisation of x[c,h,w], which is batch normalisation of one sample. Every core calls these. */
#include <stddef.h>

#include "../kernels.h"

/* Computes y[c,h,w] with the scale w[c] and the shift b[c]. */
void instancenorm(const real_t *x, const real_t *w, const real_t *b, real_t *y, int c, int height, int width,
                  float eps)
{
    batchnorm(x, w, b, y, NULL, NULL, NULL, NULL, 1, c, height, width, eps);
}

/* Computes dw[c] and db[c] from x[c,h,w] and dy[c,h,w]. */
void instancenorm_weight_grad(const real_t *x, const real_t *dy, real_t *dw, real_t *db, int c, int height,
                              int width, float eps)
{
    batchnorm_weight_grad(x, dy, dw, db, NULL, NULL, 1, c, height, width, eps);
}

/* Computes dx[c,h,w] from x[c,h,w], w[c] and dy[c,h,w]. */
void instancenorm_input_grad(const real_t *x, const real_t *w, const real_t *dy, real_t *dx, int c,
                             int height, int width, float eps)
{
    batchnorm_input_grad(x, w, dy, dx, NULL, NULL, 1, c, height, width, eps);
}
