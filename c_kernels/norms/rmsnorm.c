/* RMS normalisation: each row is divided by its root mean square, and then scaled. */
#include "by_rows.h"

/* Computes y[rows,n] from x[rows,n] and the scale w[n]. Every core calls it. */
void rmsnorm(const real_t *x, const real_t *w, real_t *y, int rows, int n, float eps)
{
    rows_forward(x, w, NULL, y, rows, n, eps, 0);
}

/* Computes dw[n] from x[rows,n] and dy[rows,n]. Every core calls it. */
void rmsnorm_weight_grad(const real_t *x, const real_t *dy, real_t *dw, float *scratch, int rows, int n,
                         float eps)
{
    rows_weight_grad(x, dy, dw, NULL, scratch, rows, n, eps, 0);
}

/* Computes dx[rows,n] from x[rows,n], w[n] and dy[rows,n]. Every core calls it. */
void rmsnorm_input_grad(const real_t *x, const real_t *w, const real_t *dy, real_t *dx, int rows, int n,
                        float eps)
{
    rows_input_grad(x, w, dy, dx, rows, n, eps, 0);
}
