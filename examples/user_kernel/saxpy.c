/* y = a x + b, shared out over the cores. */
#include "pmsis.h"

void saxpy(const float *a, const float *x, const float *b, float *y, int n)
{
    for (int i = pi_core_id(); i < n; i += NUM_CORES)
        y[i] = *a * x[i] + b[i];
}
