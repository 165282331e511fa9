/* Computes y[n] = a * x[n] + b[n], where `a` points to a scalar. Every core calls it. */
#include "pmsis.h"

void saxpy(const float *a, const float *x, const float *b, float *y, int n)
{
    for (int i = pi_core_id(); i < n; i += NUM_CORES)
        y[i] = *a * x[i] + b[i];
}
