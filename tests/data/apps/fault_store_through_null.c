/* A failed allocation goes unnoticed. */
#include "app.h"

static void cluster_main(void *arg)
{
    volatile float *row = pi_cl_l1_malloc(NULL, 1 << 20);
    row[2] = 1.0f; /* expect: out-of-bounds */
}
