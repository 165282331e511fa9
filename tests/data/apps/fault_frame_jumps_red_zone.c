/* A frame so large that it lands far below the stack. expect: stack-overflow */
#include "app.h"

static void work(void *arg)
{
    volatile float image[6000];
    image[pi_core_id()] = 1.0f;
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
