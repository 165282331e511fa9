/* Cores write different bytes of the same words. */
#include "app.h"

PI_L1 uint8_t flags[8];
PI_L1 uint16_t halves[8];

static void work(void *arg)
{
    flags[pi_core_id()] = 1;
    halves[pi_core_id()] = flags[pi_core_id()] + 1;
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
    status = flags[7] + halves[7] != 3;
}
