/* The hyperbolic tangent. */
#include "activation.h"

static float slope(float x)
{
    return 4 * logistic_slope(2 * x);
}

ACTIVATION(tanh_activation, tanhf, tanh_activation_input_grad, slope)
