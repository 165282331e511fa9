/* Replays the queued requests of all cores in time order, to find the stalls that the cores cause each
 * other. */
#include <stdlib.h>
#include <string.h>

#include "timing/timing.h"

/* What a refill costs a binary of the SDK beyond shared_miss. The start of L2 is the controller's own, and
 * further from the cluster. */
#define SHARED_L2_PENALTY 1
#define PRIVATE_L2 (64 << 10)
#define PRIVATE_L2_PENALTY 4

#define REQUESTS_PER_INSTRUCTION 3 /* two lines of code, and a bank or an FPU */

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns the cycle in which a line that is requested at `now` reaches the private cache. */
static uint64_t fetch_shared(Timing *timing, uint32_t line, uint64_t now)
{
    const Chip *chip = &timing->chip;
    CacheBank *bank = &timing->shared_cache[line & (chip->shared_cache_banks - 1)];
    uint32_t entry, refill = chip->shared_miss - chip->private_miss;
    const Machine *machine = timing->observer.machine;
    if (machine->is_sdk)
        refill += (line << timing->line_shift) - machine->code_address < PRIVATE_L2 ? PRIVATE_L2_PENALTY
                                                                                    : SHARED_L2_PENALTY;
    if (!cache_fetch(&bank->cache, chip->cache_ways, line >> __builtin_ctz(chip->shared_cache_banks), &entry))
        bank->arrivals[entry] = bank->free_at = later(bank->free_at, now) + refill;
    return later(bank->arrivals[entry], now) + chip->private_miss;
}

/* Returns the cycle in which the core goes on. */
INLINE uint64_t serve(Timing *timing, TimedCore *core, const Request *request, uint64_t now)
{
    uint32_t resource = request->resource;
    uint64_t served;
    int counter;
    if (LIKELY(resource < DIVIDER)) {
        timing->free_at[resource] = (served = later(timing->free_at[resource], now)) + 1;
        counter = resource < FIRST_FPU ? COUNT_BANK_STALLS : COUNT_FPU_STALLS;
    } else if (resource == DIVIDER) {
        timing->free_at[DIVIDER] =
            (served = later(timing->free_at[DIVIDER], now)) + timing->chip.fdiv_latency;
        counter = COUNT_DIVIDE_STALLS;
    } else {
        served = fetch_shared(timing, resource, now);
        counter = COUNT_FETCH_STALLS;
    }
    core->counters[counter] += served - now;
    timing->stalls[timing->stall_rows[counter] + request->slot] += served - now;
    return served;
}

/* A core that is being replayed. */
typedef struct {
    const Request *next;
    uint64_t due; /* the cycle of that request */
    TimedCore *core;
} Replay;

/* Returns the cycle at which the core's queue ends. */
static uint64_t replay_alone(Timing *timing, Replay *replay)
{
    const Request *next = replay->next;
    uint64_t now = replay->due;
    for (; next->resource != END_OF_QUEUE; next++)
        now = serve(timing, replay->core, next, now) + next[1].delay;
    return now;
}

/* Replays from `*clock` until one of the queues ends, and returns its position.
 *
 * `wheel` is a timing wheel in one register. It has `lane` bits for each of the next few cycles, one for each
 * core that is due then. A core that is due later goes in the last lane, and is scheduled again from there.
 */
INLINE int replay_together(Timing *timing, Replay *replays, uint32_t count, uint32_t lane, uint64_t *clock)
{
    uint64_t now = *clock, wheel = (1ull << count) - 1;
    for (uint32_t first = (uint32_t)now % count;;) {
        uint64_t ready = wheel & ((1ull << lane) - 1), passed = (1ull << first) - 1;
        wheel ^= ready;
        /* Round-robin arbitration: in each cycle, the next core has the highest priority. */
        for (ready = (ready & ~passed) | (ready & passed) << 32; ready; ready &= ready - 1) {
            uint32_t n = __builtin_ctzll(ready) % 32;
            Replay *replay = &replays[n];
            if (LIKELY(replay->due == now)) {
                const Request *request = replay->next;
                if (UNLIKELY(request->resource == END_OF_QUEUE))
                    return *clock = now, n;
                replay->next++;
                replay->due = serve(timing, replay->core, request, now) + request[1].delay;
            }
            uint64_t ahead = replay->due - now, farthest = 64 / lane - 1;
            wheel |= 1ull << ((ahead < farthest ? ahead : farthest) * lane + n);
        }
        uint32_t idle = __builtin_ctzll(wheel) / lane;
        wheel >>= idle * lane;
        now += idle;
        for (first += idle; first >= count;)
            first -= count;
    }
}

/* Replays until the earliest of the `awake` cores has nothing queued, and returns that core. */
int timing_next(Timing *timing, uint32_t awake)
{
    Replay replays[CORES];
    uint64_t now = UINT64_MAX;
    uint32_t count = 0, ended = 0;
    pipeline_settle(timing);
    for (; awake; awake &= awake - 1, count++) {
        TimedCore *core = &timing->cores[__builtin_ctz(awake)];
        core->queue[core->queued] = (Request){.delay = core->delay, .resource = END_OF_QUEUE};
        const Request *next = &core->queue[core->replayed];
        replays[count] = (Replay){next, core->time + next->delay, core};
        now = replays[count].due < now ? replays[count].due : now;
    }
    if (count == 1)
        now = replay_alone(timing, replays);
    else if (count <= 8)
        ended = replay_together(timing, replays, count, 8, &now);
    else
        ended = replay_together(timing, replays, count, count <= 16 ? 16 : 32, &now);
    for (Replay *replay = replays; replay != replays + count; replay++) {
        replay->core->replayed = replay->next - replay->core->queue;
        replay->core->time = replay->due - replay->next->delay;
    }
    TimedCore *core = replays[ended].core;
    core->time = now;
    core->delay = core->queued = core->replayed = 0;
    return core - timing->cores;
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
    pipeline_settle(timing);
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

bool timing_open(Timing *timing, uint32_t code_size)
{
    const Chip *chip = &timing->chip;
    timing->observer = (Observer){.step = pipeline_step, .steps = pipeline_steps, .interest = TRAIT_ANY};
    if (!(timing->plans = calloc(code_size, sizeof(Plan *))))
        return false;
    timing->plan_count = code_size;
    timing->line_shift = __builtin_ctz(chip->cache_line);
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        core->queue = malloc((TIMED_QUANTUM * REQUESTS_PER_INSTRUCTION + 1) * sizeof(Request));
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
    for (uint32_t n = 0; n < timing->plan_count; n++)
        free(timing->plans[n]);
    free(timing->plans);
    free(timing->timeline.items);
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        free(core->queue);
        free(core->cache.tags);
    }
    for (CacheBank *bank = timing->shared_cache; bank != timing->shared_cache + MAX_CACHE_BANKS; bank++) {
        free(bank->cache.tags);
        free(bank->arrivals);
    }
}
