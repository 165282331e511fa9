/* Defines an activation and its gradient from two functions of a float: its value, and its slope. */
#pragma once

#include <math.h>

#include "../common/share.h"
#include "../kernels.h"

/* The first function computes y[n] from x[n], and the second dx[n] from x[n] and dy[n]. Every core calls
 * them, and both can work in place. */
#define ACTIVATION(forward, value, input_grad, slope)                                                        \
    void forward(const real_t *x, real_t *y, int n)                                                          \
    {                                                                                                        \
        struct range mine = my_share(n);                                                                     \
        for (int i = mine.first; i < mine.end; i++)                                                          \
            y[i] = rounded(value(x[i]));                                                                     \
    }                                                                                                        \
    void input_grad(const real_t *x, const real_t *dy, real_t *dx, int n)                                    \
    {                                                                                                        \
        struct range mine = my_share(n);                                                                     \
        for (int i = mine.first; i < mine.end; i++)                                                          \
            dx[i] = rounded(slope(x[i]) * dy[i]);                                                            \
    }

/* 1 / (1 + exp(-x)), in a form whose exponential cannot overflow. */
static inline float logistic(float x)
{
    float small = expf(-fabsf(x));
    return (x < 0 ? small : 1) / (1 + small);
}

static inline float logistic_slope(float x)
{
    float small = expf(-fabsf(x));
    return small / ((1 + small) * (1 + small));
}
