/* Replays the queued requests of all cores in time order, to find the stalls that the cores cause each
 * other. */
#include <stdlib.h>
#include <string.h>

#include "timing/timing.h"

#define REQUESTS_PER_INSTRUCTION 3 /* two lines of code, and a bank or an FPU */
#define WHEEL 64

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns the cycle in which a line that is requested at `now` reaches the private cache. */
static uint64_t fetch_shared(Timing *timing, uint32_t line, uint64_t now)
{
    const Chip *chip = &timing->chip;
    CacheBank *bank = &timing->shared_cache[line & (chip->shared_cache_banks - 1)];
    uint32_t entry;
    if (!cache_fetch(&bank->cache, chip->cache_ways, line >> __builtin_ctz(chip->shared_cache_banks), &entry))
        bank->arrivals[entry] = bank->free_at =
            later(bank->free_at, now) + chip->shared_miss - chip->private_miss;
    return later(bank->arrivals[entry], now) + chip->private_miss;
}

static inline void serve(Timing *timing, TimedCore *core, uint64_t now)
{
    const Request *request = &core->queue[core->replayed++];
    uint32_t resource = request->resource;
    int counter = COUNT_FETCH_STALLS;
    if (resource < RESOURCES) {
        core->time = later(timing->free_at[resource], now);
        timing->free_at[resource] = core->time + (resource == DIVIDER ? timing->chip.fdiv_latency : 1);
        counter = resource < FIRST_FPU ? COUNT_BANK_STALLS
                  : resource < DIVIDER ? COUNT_FPU_STALLS
                                       : COUNT_DIVIDE_STALLS;
    } else {
        core->time = fetch_shared(timing, resource, now);
    }
    core->counters[counter] += core->time - now;
    timing->stalls[request->slot] += core->time - now;
}

static inline uint64_t due(const TimedCore *core)
{
    return core->time + (core->replayed < core->queued ? core->queue[core->replayed].delay : core->delay);
}

/* A timing wheel. For each of the next WHEEL cycles, it has a bit mask of the cores that are due then. */
typedef struct {
    uint32_t cores[WHEEL];
    uint64_t occupied; /* bit n is for n cycles from now */
} Wheel;

/* A core that is due beyond the end of the wheel goes in the last slot, and is scheduled again from there. */
static inline void schedule(Wheel *wheel, int n, uint64_t time, uint64_t now)
{
    uint64_t ahead = time - now < WHEEL ? time - now : WHEEL - 1;
    wheel->cores[(now + ahead) % WHEEL] |= 1u << n;
    wheel->occupied |= 1ull << ahead;
}

/* Replays until the earliest of the `awake` cores has nothing queued, and returns that core. */
int timing_next(Timing *timing, uint32_t awake)
{
    TimedCore *cores[CORES];
    uint64_t times[CORES], now = UINT64_MAX;
    uint32_t count = 0;
    for (int number = 0; number < CORES; number++)
        if (awake >> number & 1) {
            times[count] = due(cores[count] = &timing->cores[number]);
            now = times[count] < now ? times[count] : now;
            count++;
        }
    Wheel wheel = {0};
    for (uint32_t n = 0; n < count; n++)
        schedule(&wheel, n, times[n], now);
    for (;;) {
        uint64_t ready = wheel.cores[now % WHEEL];
        wheel.cores[now % WHEEL] = 0;
        wheel.occupied &= ~1ull;
        /* Round-robin arbitration: in each cycle, the next core has the highest priority. */
        uint64_t passed = (1u << (uint32_t)now % count) - 1;
        for (ready = (ready & ~passed) | (ready & passed) << 32; ready; ready &= ready - 1) {
            int n = __builtin_ctzll(ready) % 32;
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
            schedule(&wheel, n, times[n], now);
        }
        int idle = __builtin_ctzll(wheel.occupied);
        wheel.occupied >>= idle;
        now += idle;
    }
}

static uint32_t cache_lines(const Cache *cache, const Chip *chip)
{
    return (cache->set_mask + 1) * chip->cache_ways;
}

static void cache_clear(Cache *cache, const Chip *chip)
{
    memset(cache->tags, 0, cache_lines(cache, chip) * sizeof *cache->tags);
    cache->random = 0;
}

void timing_reset(Timing *timing, bool keep_caches)
{
    const Chip *chip = &timing->chip;
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        *core = (TimedCore){.queue = core->queue,
                            .cache = core->cache,
                            .fpu = FIRST_FPU + (core - timing->cores) % chip->fpus};
        if (!keep_caches)
            cache_clear(&core->cache, chip);
    }
    for (uint32_t n = 0; n < chip->shared_cache_banks; n++) {
        CacheBank *bank = &timing->shared_cache[n];
        if (!keep_caches)
            cache_clear(&bank->cache, chip);
        memset(bank->arrivals, 0, cache_lines(&bank->cache, chip) * sizeof *bank->arrivals);
        bank->free_at = 0;
    }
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
    timing->observer = (Observer){.step = pipeline_step, .steps = pipeline_steps, .interest = TRAIT_ANY};
    timing->line_shift = __builtin_ctz(chip->cache_line);
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        core->queue = malloc(TIMED_QUANTUM * REQUESTS_PER_INSTRUCTION * sizeof(Request));
        if (!core->queue || !cache_open(&core->cache, chip, chip->private_cache))
            return false;
    }
    for (uint32_t n = 0; n < chip->shared_cache_banks; n++) {
        CacheBank *bank = &timing->shared_cache[n];
        if (!cache_open(&bank->cache, chip, chip->shared_cache / chip->shared_cache_banks) ||
            !(bank->arrivals = calloc(cache_lines(&bank->cache, chip), sizeof *bank->arrivals)))
            return false;
    }
    return true;
}

void timing_close(Timing *timing)
{
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        free(core->queue);
        free(core->cache.tags);
    }
    for (CacheBank *bank = timing->shared_cache; bank != timing->shared_cache + MAX_CACHE_BANKS; bank++) {
        free(bank->cache.tags);
        free(bank->arrivals);
    }
}
