/* One step of gradient descent, in place. */
#include "../common/share.h"
#include "../kernels.h"

void sgd(float *w, const float *dw, float rate, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        w[i] -= rate * dw[i];
}
