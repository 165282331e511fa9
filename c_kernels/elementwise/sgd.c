/* Stochastic gradient descent. */
#include "../common/share.h"
#include "../kernels.h"

/* Updates the weights in place: w[n] -= rate * dw[n]. Every core calls it. */
void sgd(real_t *w, const real_t *dw, float rate, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        w[i] = rounded(w[i] - rate * dw[i]);
}
