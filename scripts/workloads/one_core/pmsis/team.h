/* A team of one. */
#pragma once

#define pi_core_id() 0
#define pi_cl_team_fork(cores, entry, arg) (entry)(arg)
#define pi_cl_team_barrier() ((void)0)
