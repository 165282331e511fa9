/* A heap block is taken to be zero. */
#include "app.h"

static void cluster_main(void *arg)
{
    volatile float *sum = pi_cl_l1_malloc(NULL, 4);
    *sum += 2.0f; /* expect: uninitialised */
    printf("%f\n", *sum);
}
