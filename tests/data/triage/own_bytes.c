/* Sound. Each core marks its own byte, so a store that also rewrites the next byte races. */
#include "../apps/app.h"
PI_L1 char done[4];
__attribute__((noinline)) void mark(char *flag) { *flag = 1; }
static void work(void *arg) { mark(done + pi_core_id()); }
static void cluster_main(void *arg)
{
    pi_cl_team_fork(2, work, arg);
    status = done[0] + done[1] != 2;
}
