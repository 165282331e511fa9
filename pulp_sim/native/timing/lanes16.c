#define LANES 16
#include "timing/lanes.h"

uint64_t replay_in_16_lanes(Timing *timing, Replay *replays, uint32_t count, uint64_t now)
{
    return replay_in_lanes(timing, replays, count, now);
}
