/* It needs 800 KB and a dozen small blocks, of an L2 of 1,600 KiB. */
#include "app.h"

static void cluster_main(void *arg)
{
    for (int step = 0; step < 12; step++) {
        void *tensor = pi_l2_malloc(400000), *record = pi_l2_malloc(16);
        status |= !tensor || !record;
        pi_l2_free(tensor, 400000);
    }
    status |= !pi_l2_malloc(800000);
}
