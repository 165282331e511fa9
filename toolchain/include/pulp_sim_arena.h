/* Names the buffers that a program carves out of one array, so that pulp-sim can check each of them.
 * Copy this file into your project. With any other compiler or on a real board, the macros add no code.
 *
 *     float *hidden = PULP_SIM_BUFFER("hidden", arena + 64, 32 * sizeof(float));
 *     ...
 *     PULP_SIM_RELEASE(hidden);
 *
 * Use the pointer that PULP_SIM_BUFFER returns: accesses are checked by where their pointer came from. */
#ifndef PULP_SIM_ARENA_H
#define PULP_SIM_ARENA_H

#if defined(__PULP_SIM__) && defined(__riscv)
#include <pulp_sim/services.h>

PULP_SIM_INLINE __attribute__((warn_unused_result)) void *pulp_sim_mark(const char *name, const void *start,
                                                                        unsigned size)
{
    return (void *)PULP_SIM_CALL3(MARK, start, size, name);
}

PULP_SIM_INLINE void pulp_sim_unmark(const void *start)
{
    PULP_SIM_CALL3(UNMARK, start, 0, 0);
}

#define PULP_SIM_BUFFER(name, start, size) pulp_sim_mark(name, start, size)
#define PULP_SIM_RELEASE(start) pulp_sim_unmark(start)
#else
#define PULP_SIM_BUFFER(name, start, size) ((void *)(start))
#define PULP_SIM_RELEASE(start) ((void)(start))
#endif

#endif
