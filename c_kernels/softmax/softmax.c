/* Softmax over each row. A core takes whole rows. */
#include <math.h>

#include "../common/share.h"
#include "../kernels.h"

/* Writes exp(x[n] - max(x)) to powers[n], and returns the reciprocal of their sum. Without the maximum, expf
 * could overflow. */
static float exponentials(const real_t *x, real_t *powers, int n)
{
    float top = x[0], total = 0;
    for (int j = 1; j < n; j++)
        top = fmaxf(top, x[j]);
    for (int j = 0; j < n; j++) {
        float power = expf(x[j] - top);
        powers[j] = rounded(power);
        total += power;
    }
    return 1 / total;
}

/* Computes y[rows,n] from x[rows,n]. Every core calls it. */
void softmax(const real_t *x, real_t *y, int rows, int n)
{
    struct range mine = my_share(rows);
    for (int at = mine.first * n; at < mine.end * n; at += n) {
        float scale = exponentials(x + at, y + at, n);
        for (int j = at; j < at + n; j++)
            y[j] = rounded(scale * y[j]);
    }
}

/* Computes dx[rows,n] = y (dy - sum(y dy)), where y is the softmax of x[rows,n]. Every core calls it. */
void softmax_input_grad(const real_t *x, const real_t *dy, real_t *dx, int rows, int n)
{
    struct range mine = my_share(rows);
    for (int at = mine.first * n; at < mine.end * n; at += n) {
        float scale = exponentials(x + at, dx + at, n), mean = 0;
        for (int j = at; j < at + n; j++)
            mean += scale * dx[j] * dy[j];
        for (int j = at; j < at + n; j++)
            dx[j] = rounded(scale * dx[j] * (dy[j] - mean));
    }
}
