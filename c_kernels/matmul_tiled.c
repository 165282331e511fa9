#include "matmul.h"

void mm_tiled(void *arg)
{
    pi_cl_team_fork(NUM_CORES, mm, arg);
}
