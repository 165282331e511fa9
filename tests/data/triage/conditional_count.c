/* Sound: only core 0 counts. With -fallow-store-data-races GCC makes every core store the count. */
#include "../apps/app.h"
PI_L1 int count, hits[2][8] = {{1, 1, 1}};
volatile int length = 8;
__attribute__((noinline)) void tally(int core, int n)
{
    for (int i = 0; i < n; i++)
        if (hits[core][i])
            count++;
}
static void work(void *arg) { tally(pi_core_id(), length); }
static void cluster_main(void *arg)
{
    pi_cl_team_fork(2, work, arg);
    status = count != 3;
}
