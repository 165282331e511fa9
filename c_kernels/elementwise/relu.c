/* ReLU and its gradient. Both can work in place. */
#include <math.h>

#include "../common/share.h"
#include "../kernels.h"

/* Computes y[n] = max(x[n], 0). Every core calls it. */
void relu(const real_t *x, real_t *y, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        y[i] = rounded(fmaxf(pinned(x[i]), 0));
}

/* Sets dx[n] to dy[n] where x[n] is positive, and to 0 elsewhere, including where x is 0. Every core calls
 * it. */
void relu_input_grad(const real_t *x, const real_t *dy, real_t *dx, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        dx[i] = rounded((float)x[i] > 0 ? (float)dy[i] : 0);
}
