/* Losses. A network's output is a handful of numbers, so a fork would cost more than it saves. */
#include <math.h>

#include "../kernels.h"

/* Subtracted from the logits, so that expf cannot overflow. */
static float largest(const float *x, int n)
{
    float top = x[0];
    for (int i = 1; i < n; i++)
        top = x[i] > top ? x[i] : top;
    return top;
}

void softmax_cross_entropy(const float *x, const float *t, float *loss, int n)
{
    float top = largest(x, n), total = 0, sum = 0;
    for (int i = 0; i < n; i++)
        total += expf(x[i] - top);
    float log_total = logf(total);
    for (int i = 0; i < n; i++)
        sum += t[i] * (log_total - (x[i] - top));
    *loss = sum;
}

void softmax_cross_entropy_input_grad(const float *x, const float *t, float *dx, int n)
{
    float top = largest(x, n), total = 0, mass = 0;
    for (int i = 0; i < n; i++) {
        dx[i] = expf(x[i] - top);
        total += dx[i];
        mass += t[i];
    }
    float scale = mass / total;
    for (int i = 0; i < n; i++)
        dx[i] = dx[i] * scale - t[i];
}

void mse(const float *x, const float *t, float *loss, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += (x[i] - t[i]) * (x[i] - t[i]);
    *loss = sum / n;
}

void mse_input_grad(const float *x, const float *t, float *dx, int n)
{
    float scale = 2.0f / n;
    for (int i = 0; i < n; i++)
        dx[i] = scale * (x[i] - t[i]);
}
