/* What replay.c shares with the loops of lanes.h. */
#pragma once

#include "timing/timing.h"

/* A core that is being replayed. While it is, its `replayed` and `time` lag until catch_up is called. */
typedef struct {
    uintptr_t origin; /* plus a cycle, this is the address of what the core needs in that cycle */
    uint64_t due;     /* the cycle of the place `replayed` */
    TimedCore *core;
    Queue *queue;
} Replay;

INLINE uint8_t *place_at(const Replay *replay, uint64_t cycle)
{
    return (uint8_t *)(replay->origin + cycle);
}

INLINE int conflict_counter(uint32_t resource)
{
    return resource < FIRST_FPU ? COUNT_BANK_STALLS : COUNT_FPU_STALLS;
}

void replay_serve(Timing *timing, Replay *replay, uint64_t now);

/* These replay from a cycle in which all banks and FPUs are free. They return the first cycle that has
 * FAR_AHEAD or END_OF_QUEUE in it, which is still to be replayed. */
uint64_t replay_in_8_lanes(Timing *timing, Replay *replays, uint32_t count, uint64_t now);
uint64_t replay_in_16_lanes(Timing *timing, Replay *replays, uint32_t count, uint64_t now);
