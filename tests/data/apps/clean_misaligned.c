/* A word is read across two. warns: misaligned */
#include "app.h"

PI_L1 uint32_t words[2] = {0x11223344, 0x55667788};
static uint32_t *volatile across = (uint32_t *)((char *)words + 2);

static void cluster_main(void *arg)
{
    status = *across != 0x77881122;
}
