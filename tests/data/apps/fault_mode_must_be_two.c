/* An unset field matters only if it holds the one value that it is compared with. */
#include "app.h"

static void cluster_main(void *arg)
{
    volatile int *mode = pi_cl_l1_malloc(NULL, 4);
    if (*mode == 2) /* expect: uninitialised */
        puts("transposed");
}
