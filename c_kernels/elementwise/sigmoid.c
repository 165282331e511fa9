/* The logistic function. */
#include "activation.h"

ACTIVATION(sigmoid, logistic, sigmoid_input_grad, logistic_slope)
