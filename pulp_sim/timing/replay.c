/* Plays the cores' queues of requests against each other, earliest first. */
#include <stdlib.h>
#include <string.h>

#include "timing/timing.h"

#define REQUESTS_PER_INSTRUCTION 3 /* two lines of code, and a bank or an FPU */

static uint64_t fetch_shared(Timing *timing, uint32_t line, uint64_t now)
{
    uint32_t entry;
    if (!cache_fetch(&timing->shared_cache, timing->chip.cache_ways, line, &entry))
        timing->arrivals[entry] = now + timing->chip.shared_miss;
    uint64_t on_a_hit = now + timing->chip.private_miss;
    return timing->arrivals[entry] > on_a_hit ? timing->arrivals[entry] : on_a_hit;
}

static inline void serve(Timing *timing, TimedCore *core, uint64_t now)
{
    const Request *request = &core->queue[core->replayed++];
    uint32_t resource = request->resource;
    int counter = COUNT_FETCH_STALLS;
    if (resource < RESOURCES) {
        core->time = timing->free_at[resource] > now ? timing->free_at[resource] : now;
        timing->free_at[resource] = core->time + (resource == DIVIDER ? timing->chip.fdiv_latency : 1);
        counter = resource < FIRST_FPU ? COUNT_BANK_STALLS
                  : resource < DIVIDER ? COUNT_FPU_STALLS
                                       : COUNT_DIVIDE_STALLS;
    } else {
        core->time = fetch_shared(timing, resource, now);
    }
    core->counters[counter] += core->time - now;
    timing->cycles[request->slot] += core->time - now;
}

static inline uint64_t due(const TimedCore *core)
{
    return core->time + (core->replayed < core->queued ? core->queue[core->replayed].delay : core->delay);
}

/* Replays until the earliest of the `awake` cores has nothing queued, and returns that core. */
int timing_next(Timing *timing, uint32_t awake)
{
    TimedCore *cores[CORES];
    uint64_t times[CORES], now = UINT64_MAX;
    int count = 0;
    for (int number = 0; number < CORES; number++)
        if (awake >> number & 1) {
            times[count] = due(cores[count] = &timing->cores[number]);
            now = times[count] < now ? times[count] : now;
            count++;
        }
    for (;;) {
        uint64_t next = UINT64_MAX;
        for (int turn = 0; turn < count; turn++) {
            int n = now % 2 ? count - 1 - turn : turn; /* a fixed order would starve the last cores */
            TimedCore *core = cores[n];
            if (times[n] == now) {
                if (core->replayed == core->queued) {
                    core->time = now;
                    core->delay = core->queued = core->replayed = 0;
                    return core - timing->cores;
                }
                serve(timing, core, now);
                times[n] = due(core);
            }
            next = times[n] < next ? times[n] : next;
        }
        now = next;
    }
}

static void cache_clear(Cache *cache, const Chip *chip)
{
    memset(cache->tags, 0, (cache->set_mask + 1) * chip->cache_ways * sizeof *cache->tags);
    cache->random = 0;
}

void timing_reset(Timing *timing, bool keep_caches)
{
    const Chip *chip = &timing->chip;
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        *core = (TimedCore){.queue = core->queue, .cache = core->cache};
        if (!keep_caches)
            cache_clear(&core->cache, chip);
    }
    if (!keep_caches)
        cache_clear(&timing->shared_cache, chip);
    memset(timing->arrivals, 0, chip->shared_cache / chip->cache_line * sizeof(uint64_t));
    memset(timing->free_at, 0, sizeof timing->free_at);
}

static bool cache_open(Cache *cache, const Chip *chip, uint32_t size)
{
    cache->set_mask = size / chip->cache_line / chip->cache_ways - 1;
    return (cache->tags = calloc(size / chip->cache_line, sizeof *cache->tags));
}

bool timing_open(Timing *timing)
{
    const Chip *chip = &timing->chip;
    timing->observer.step = pipeline_step;
    timing->observer.interest = TRAIT_ANY;
    timing->line_shift = __builtin_ctz(chip->cache_line);
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        core->queue = malloc(TIMED_QUANTUM * REQUESTS_PER_INSTRUCTION * sizeof(Request));
        if (!core->queue || !cache_open(&core->cache, chip, chip->private_cache))
            return false;
    }
    timing->arrivals = calloc(chip->shared_cache / chip->cache_line, sizeof(uint64_t));
    return timing->arrivals && cache_open(&timing->shared_cache, chip, chip->shared_cache);
}

void timing_close(Timing *timing)
{
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        free(core->queue);
        free(core->cache.tags);
    }
    free(timing->shared_cache.tags);
    free(timing->arrivals);
}
