/* Layer normalisation: each row gets a mean of 0 and a variance of 1, and is then scaled and shifted. */
#include "by_rows.h"

/* Computes y[rows,n] from x[rows,n], the scale w[n] and the shift b[n]. Every core calls it. */
void layernorm(const real_t *x, const real_t *w, const real_t *b, real_t *y, int rows, int n, float eps)
{
    rows_forward(x, w, b, y, rows, n, eps, 1);
}

/* Computes dw[n] and db[n] from x[rows,n] and dy[rows,n]. Every core calls it. */
void layernorm_weight_grad(const real_t *x, const real_t *dy, real_t *dw, real_t *db, float *scratch,
                           int rows, int n, float eps)
{
    rows_weight_grad(x, dy, dw, db, scratch, rows, n, eps, 1);
}

/* Computes dx[rows,n] from x[rows,n], w[n] and dy[rows,n]. Every core calls it. */
void layernorm_input_grad(const real_t *x, const real_t *w, const real_t *dy, real_t *dx, int rows, int n,
                          float eps)
{
    rows_input_grad(x, w, dy, dx, rows, n, eps, 1);
}
