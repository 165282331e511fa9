/* The size is given in elements, not bytes. */
#include "app.h"

static void cluster_main(void *arg)
{
    float *row = pi_cl_l1_malloc(NULL, 16 * sizeof(float));
    pi_cl_l1_free(NULL, row, 16); /* expect: bad-free */
}
