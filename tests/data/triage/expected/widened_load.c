/* expect: inconclusive, optimised build alone; cc: gcc */
#include "../../apps/app.h"
PI_L1 struct { char ready, progress, valid, spare; } __attribute__((aligned(4))) flags = {1, 0, 1, 0};
__attribute__((noinline)) int usable(void) { return flags.ready == 1 && flags.valid == 1; }
static void work(void *arg)
{
    if (pi_core_id() == 0)
        flags.progress = 5;
    else if (!usable())
        status = 1;
}
static void cluster_main(void *arg) { pi_cl_team_fork(2, work, arg); }
