/* Two cores' ranges overlap by a byte. */
#include "app.h"

PI_L1 volatile uint8_t mask[32];

static void work(void *arg)
{
    for (unsigned i = 0; i <= 3; i++)
        mask[3 * pi_core_id() + i] = pi_core_id() + 1; /* expect: race */
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
