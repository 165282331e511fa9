/* Replays the queued requests of all cores in time order, to find the stalls that the cores cause each
 * other. */
#include <stdlib.h>
#include <string.h>

#include "timing/replay.h"

/* What a refill costs a binary of the SDK beyond shared_miss. The start of L2 is the controller's own, and
 * further from the cluster. */
#define SHARED_L2_PENALTY 1
#define PRIVATE_L2 (64 << 10)
#define PRIVATE_L2_PENALTY 4

#define SHORT_WAIT 16

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns the cycle in which a line that is requested at `now` reaches the private cache. */
static uint64_t fetch_shared(Timing *timing, uint32_t line, uint64_t now)
{
    const Chip *chip = &timing->chip;
    CacheBank *bank = &timing->shared_cache[line & (chip->shared_cache_banks - 1)];
    uint32_t in_bank = line >> __builtin_ctz(chip->shared_cache_banks);
    uint32_t first = (in_bank & bank->cache.set_mask) * chip->cache_ways, entry = NOWHERE;
    for (uint32_t way = first; way != first + chip->cache_ways; way++) /* with no branch to mispredict */
        entry = bank->cache.tags[way] == in_bank + 1 ? way : entry;
    if (UNLIKELY(entry == NOWHERE)) {
        uint32_t refill = chip->shared_miss - chip->private_miss;
        if (timing->observer.machine->is_sdk)
            refill += line << timing->line_shift < PRIVATE_L2 ? PRIVATE_L2_PENALTY : SHARED_L2_PENALTY;
        entry = cache_victim(&bank->cache, chip->cache_ways, in_bank);
        bank->cache.tags[entry] = in_bank + 1;
        bank->arrivals[entry] = bank->free_at = later(bank->free_at, now) + refill;
    }
    return later(bank->arrivals[entry], now) + chip->private_miss;
}

/* Makes a core wait from the cycle `from` until it is due, by moving it back over places that are made idle.
 */
INLINE void hold(Replay *replay, uint8_t *next, uint64_t from)
{
    uint64_t wait = replay->due - from;
    replay->origin = (uintptr_t)next - replay->due;
    if (LIKELY(wait <= SHORT_WAIT)) {
        memset(next - SHORT_WAIT, replay->core->idle, SHORT_WAIT);
        return;
    }
    memset(next - QUEUE_START, replay->core->idle, QUEUE_START);
    if (wait > QUEUE_START) {
        next[-1] = FAR_AHEAD;
        replay->origin += wait - QUEUE_START;
    }
}

/* Takes note of the cycles before `now`. The core must not be waiting for a bank or an FPU. */
static void catch_up(Replay *replay, uint64_t now)
{
    TimedCore *core = replay->core;
    if (now <= replay->due)
        return;
    uint32_t reached = place_at(replay, now) - replay->queue->resources, place = reached;
    while (place != core->replayed && replay->queue->resources[place - 1] == core->idle)
        place--;
    if (place != core->replayed)
        core->time = now - 1 - (reached - place);
    core->replayed = reached;
    replay->due = now;
}

/* For a request that cannot be met at once. Each resource serves its requests in the order of their arrival.
 */
void replay_serve(Timing *timing, Replay *replay, uint64_t now)
{
    TimedCore *core = replay->core;
    uint8_t *next = place_at(replay, now) + 1;
    uint32_t resource = next[-1], place = next - replay->queue->resources,
             slot = core->queue->slots[place - 1];
    if (resource < DIVIDER) {
        core->time = later(timing->free_at[resource], now);
        replay->due = timing->free_at[resource] = core->time + 1;
        timing->all_free_at = later(timing->all_free_at, replay->due);
        count_stall(timing, core, slot, conflict_counter(resource), core->time - now);
    } else if (resource == DIVIDER) {
        core->time = later(timing->divider_free_at, now);
        timing->divider_free_at = core->time + timing->chip.fdiv_latency;
        replay->due = core->time + 1;
        count_stall(timing, core, slot, COUNT_DIVIDE_STALLS, core->time - now);
    } else if (resource == PAUSE) {
        catch_up(replay, now);
        replay->due = now + 1 + slot;
    } else {
        uint32_t line = line_of(slot, timing->line_shift) + (resource == NEXT_LINE);
        replay->due = core->time = fetch_shared(timing, line, now);
        count_stall(timing, core, slot, COUNT_FETCH_STALLS, core->time - now);
    }
    core->replayed = place;
    hold(replay, next, now);
}

/* Replays cycle by cycle from `now`, and returns the first core whose queue ends, or NULL at FAR_AHEAD.
 * The resources from DIVIDER onwards are never free, so one test finds all that needs more than a store. */
INLINE Replay *replay_cycles(Timing *timing, Replay *replays, uint32_t count, uint64_t now)
{
    /* Round-robin arbitration: in each cycle, the next core has the highest priority. */
    Replay *order[2 * CORES];
    for (uint32_t n = 0; n < count; n++)
        order[n] = order[count + n] = &replays[n];
    for (uint32_t first = (uint32_t)now % count;;) {
        for (uint32_t rank = 0; rank < count; rank++) {
            Replay *replay = order[first + rank];
            uint32_t resource = *place_at(replay, now);
            if (LIKELY(timing->free_at[resource] <= now)) {
                timing->free_at[resource] = now + 1;
            } else if (LIKELY(resource < FAR_AHEAD)) {
                replay_serve(timing, replay, now);
                if (count == 1) { /* nothing happens while it waits */
                    replay->origin =
                        (uintptr_t)&replay->queue->resources[replay->core->replayed] - replay->due;
                    now = replay->due - 1;
                }
            } else {
                for (uint32_t n = 0; n < count; n++)
                    catch_up(order[first + n], now + (n < rank));
                timing->all_free_at = later(timing->all_free_at, now + 1);
                return resource == END_OF_QUEUE ? replay : NULL;
            }
        }
        now++;
        first = first + 1 == count ? 0 : first + 1;
        if (count > 1 && count <= 16 && now >= timing->all_free_at) {
            now = (count <= 8 ? replay_in_8_lanes : replay_in_16_lanes)(timing, replays, count, now);
            first = (uint32_t)now % count;
        }
    }
}

/* Skips the cycles in which no core needs anything, and then replays as replay_cycles does. */
static Replay *replay_from_first_request(Timing *timing, Replay *replays, uint32_t count)
{
    uint64_t now = UINT64_MAX;
    for (Replay *replay = replays; replay != replays + count; replay++) {
        TimedCore *core = replay->core;
        uint32_t place = core->replayed;
        while (replay->queue->resources[place] == core->idle)
            place++;
        replay->due += place - core->replayed;
        core->replayed = place;
        timing->free_at[core->idle] = 0;
        now = replay->due < now ? replay->due : now;
    }
    for (Replay *replay = replays; replay != replays + count; replay++)
        hold(replay, &replay->queue->resources[replay->core->replayed], now);
    /* The compiler makes a much shorter loop for a core that is alone. */
    return count == 1 ? replay_cycles(timing, replays, 1, now) : replay_cycles(timing, replays, count, now);
}

static void empty_queue(TimedCore *core)
{
    memset(core->queue->resources, core->idle, core->queued + 1);
    core->queued = core->replayed = QUEUE_START;
    core->delay = 0;
}

/* Replays until the earliest of the `awake` cores has nothing queued, and returns that core. */
int timing_next(Timing *timing, uint32_t awake)
{
    Replay replays[CORES], *ended;
    uint32_t count = 0;
    pipeline_settle(timing);
    for (; awake; awake &= awake - 1) {
        TimedCore *core = &timing->cores[__builtin_ctz(awake)];
        core->queue->resources[core->queued] = END_OF_QUEUE;
        replays[count++] = (Replay){0, core->time + core->delay, core, core->queue};
    }
    while (!(ended = replay_from_first_request(timing, replays, count)))
        ;
    for (Replay *replay = replays; replay != replays + count; replay++) {
        replay->core->delay = replay->due - replay->core->time;
        replay->queue->resources[replay->core->queued] = replay->core->idle;
    }
    ended->core->time = ended->due;
    empty_queue(ended->core);
    return ended->core - timing->cores;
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

static uint32_t code_lines(const Timing *timing)
{
    return (timing->tally_count >> timing->line_shift) + 2; /* the last instruction may reach past the code */
}

void timing_reset(Timing *timing, bool keep_caches)
{
    const Chip *chip = &timing->chip;
    pipeline_settle(timing);
    for (TimedCore *core = timing->cores; core != timing->cores + CORES; core++) {
        empty_queue(core);
        memset(core->counters, 0, sizeof core->counters);
        core->time = 0;
        core->last = (Last){0};
        if (!keep_caches) {
            cache_clear(&core->cache, chip);
            memset(core->queue->has_line, 0, code_lines(timing));
        }
    }
    for (uint32_t n = 0; n < chip->shared_cache_banks; n++) {
        CacheBank *bank = &timing->shared_cache[n];
        if (!keep_caches)
            cache_clear(&bank->cache, chip);
        memset(bank->arrivals, 0, cache_lines(&bank->cache, chip) * sizeof *bank->arrivals);
        bank->free_at = 0;
    }
    memset(timing->free_at, 0, sizeof timing->free_at);
    for (int resource = DIVIDER; resource <= END_OF_QUEUE; resource++)
        timing->free_at[resource] = UINT64_MAX;
    timing->divider_free_at = timing->all_free_at = 0;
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
    timing->open_tally = pipeline_open_tally;
    if (!(timing->tallies = calloc(code_size, sizeof(Tally))))
        return false;
    timing->tally_count = code_size;
    timing->line_shift = __builtin_ctz(chip->cache_line);
    for (uint32_t n = 0; n < CORES; n++) {
        TimedCore *core = &timing->cores[n];
        core->fpu = FIRST_FPU + n % chip->fpus;
        core->idle = FIRST_IDLE + n;
        if (!(core->queue = calloc(1, sizeof(Queue) + code_lines(timing))) ||
            !cache_open(&core->cache, chip, chip->private_cache))
            return false;
        memset(core->queue->resources, core->idle, QUEUE_SIZE);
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
    for (uint32_t n = 0; n < timing->tally_count; n++)
        plan_free(timing->tallies[n].plan);
    free(timing->tallies);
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
