/* A tile is read after it has gone back to the allocator. */
#include "app.h"

static void cluster_main(void *arg)
{
    volatile float *tile = pi_cl_l1_malloc(NULL, 64);
    tile[3] = 1.0f;
    pi_cl_l1_free(NULL, (void *)tile, 64);
    pi_cl_l1_malloc(NULL, 64);
    printf("%d\n", (int)tile[3]); /* expect: use-after-free */
}
