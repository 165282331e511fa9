/* The pointer has moved on since the allocation. */
#include "app.h"

static void cluster_main(void *arg)
{
    float *row = pi_cl_l1_malloc(NULL, 64);
    pi_cl_l1_free(NULL, row + 4, 64); /* expect: bad-free */
}
