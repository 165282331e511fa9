/* ReLU and its gradient. Both can work in place. */
#include "../common/share.h"
#include "../kernels.h"

/* Computes y[n] = max(x[n], 0). Every core calls it. */
void relu(const float *x, float *y, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        y[i] = x[i] > 0 ? x[i] : 0;
}

/* Sets dx[n] to dy[n] where x[n] is positive, and to 0 elsewhere, including where x is 0. Every core calls
 * it. */
void relu_input_grad(const float *x, const float *dy, float *dx, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        dx[i] = x[i] > 0 ? dy[i] : 0;
}
