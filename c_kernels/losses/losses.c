/* Loss functions. They do not fork the team: a network has so few outputs that a fork would cost more than
 * it saves. */
#include <math.h>

#include "../kernels.h"

/* Returns the largest logit. Subtracting it from the others keeps expf from overflowing. */
static float largest(const float *x, int n)
{
    float top = x[0];
    for (int i = 1; i < n; i++)
        top = x[i] > top ? x[i] : top;
    return top;
}

/* Computes the scalar loss -sum(t * log(softmax(x))) for the logits x[n] and the target t[n]. It runs on
 * the one core that calls it. */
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

/* Computes the gradient dx[n] = softmax(x) * sum(t) - t for the logits x[n] and the target t[n]. It runs
 * on the one core that calls it. */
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

/* Computes the scalar loss mean((x - t)^2) for the output x[n] and the target t[n]. It runs on the one
 * core that calls it. */
void mse(const float *x, const float *t, float *loss, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += (x[i] - t[i]) * (x[i] - t[i]);
    *loss = sum / n;
}

/* Computes the gradient dx[n] = 2 (x - t) / n for the output x[n] and the target t[n]. It runs on the one
 * core that calls it. */
void mse_input_grad(const float *x, const float *t, float *dx, int n)
{
    float scale = 2.0f / n;
    for (int i = 0; i < n; i++)
        dx[i] = scale * (x[i] - t[i]);
}
