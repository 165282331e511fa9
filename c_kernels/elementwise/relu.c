/* max(x, 0). The gradient at 0 is 0. Both steps may work in place. */
#include "../common/share.h"
#include "../kernels.h"

void relu(const float *x, float *y, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        y[i] = x[i] > 0 ? x[i] : 0;
}

void relu_input_grad(const float *x, const float *dy, float *dx, int n)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++)
        dx[i] = x[i] > 0 ? dy[i] : 0;
}
