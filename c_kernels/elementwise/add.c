/* The sum of two tensors, as at the end of a residual connection. */
#include "../common/share.h"
#include "../kernels.h"

/* Computes y[n] = x[n] + b[n]. Every core calls it. */
void add(const real_t *x, const real_t *b, real_t *y, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        y[i] = rounded((float)x[i] + b[i]);
}

/* Copies dy[n] to dx[n] and db[n]. Every core calls it. */
void add_input_grad(const real_t *dy, real_t *dx, real_t *db, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        dx[i] = db[i] = dy[i];
}
