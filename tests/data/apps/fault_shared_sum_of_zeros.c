/* expect: race. Every core updates one sum without a lock; that the data is zero does not make it right. */
#include "app.h"

PI_L1 float total, x[64];

static void add(void *arg)
{
    for (int i = pi_core_id(); i < 64; i += 8)
        total += x[i];
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, add, NULL);
    printf("%f\n", total);
}
