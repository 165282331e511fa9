/* GELU: x times the probability that a standard normal variable is below x. */
#include "activation.h"

#define INVERSE_SQRT_2 0.70710678f
#define INVERSE_SQRT_2_PI 0.39894228f

static float probability(float x)
{
    return 0.5f + 0.5f * erff(x * INVERSE_SQRT_2);
}

static float value(float x)
{
    return x * probability(x);
}

static float slope(float x)
{
    return probability(x) + x * INVERSE_SQRT_2_PI * expf(-0.5f * x * x);
}

ACTIVATION(gelu, value, gelu_input_grad, slope)

/* The approximation takes (1 + tanh(z)) / 2 for the probability, which is the logistic function of 2z. */
#define LINEAR (4 * INVERSE_SQRT_2_PI)
#define CUBIC (0.044715f * LINEAR)

static float logit(float x)
{
    return x * (LINEAR + CUBIC * x * x);
}

static float approximate_value(float x)
{
    return x * logistic(logit(x));
}

static float approximate_slope(float x)
{
    return logistic(logit(x)) + x * logistic_slope(logit(x)) * (LINEAR + 3 * CUBIC * x * x);
}

ACTIVATION(gelu_tanh, approximate_value, gelu_tanh_input_grad, approximate_slope)
