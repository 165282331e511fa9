/* Leaky ReLU and its gradient. Both can work in place. */
#include "../common/share.h"
#include "../kernels.h"

/* Sets y[n] to x[n] where that is positive, and to slope * x[n] elsewhere. Every core calls it. */
void leaky_relu(const real_t *x, real_t *y, int n, float slope)
{
    leaky_relu_input_grad(x, x, y, n, slope);
}

/* Sets dx[n] to dy[n] where x[n] is positive, and to slope * dy[n] elsewhere. Every core calls it. */
void leaky_relu_input_grad(const real_t *x, const real_t *dy, real_t *dx, int n, float slope)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        dx[i] = rounded(((float)x[i] > 0 ? 1 : slope) * dy[i]);
}
