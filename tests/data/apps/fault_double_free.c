/* Two owners free one block. */
#include "app.h"

static void cluster_main(void *arg)
{
    void *block = pi_l2_malloc(100);
    pi_l2_free(block, 100);
    pi_l2_free(block, 100); /* expect: bad-free */
}
