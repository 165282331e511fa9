#define LANES 8
#include "timing/lanes.h"

uint64_t replay_in_8_lanes(Timing *timing, Replay *replays, uint32_t count, uint64_t now)
{
    /* The usual count gets a loop of its own, with no divisions. */
    return count == LANES ? replay_in_lanes(timing, replays, LANES, now)
                          : replay_in_lanes(timing, replays, count, now);
}
