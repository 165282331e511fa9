/* Arbitrates the banks and the FPUs for all cores at once, with a lane of a vector for each. Conflicts are
 * too frequent and too irregular to branch on. The file that includes this one defines LANES as 8 or 16. */
#pragma once

#include <string.h>

#include "timing/replay.h"

#define BATCH 8 /* cycles */

typedef int16_t Lanes __attribute__((vector_size(2 * LANES)));
typedef uint16_t UnsignedLanes __attribute__((vector_size(2 * LANES)));
typedef int16_t EightLanes __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef bool LaneBits __attribute__((ext_vector_type(LANES)));

#define ROUND(from, n)                                                                                       \
    from + (n) % 8, from + (n + 1) % 8, from + (n + 2) % 8, from + (n + 3) % 8, from + (n + 4) % 8,          \
        from + (n + 5) % 8, from + (n + 6) % 8, from + (n + 7) % 8
#if LANES == 8
typedef uint8_t LaneMask;
typedef uint64_t BatchMask;
#define ROTATION(n) ROUND(0, n) /* the numbers of the lanes, turned by n within each eight */
#else
typedef uint16_t LaneMask;
typedef unsigned __int128 BatchMask;
#define ROTATION(n) ROUND(0, n), ROUND(8, n)
#endif

/* Of the cores that want one resource, that with the lowest ticket gets it. Tickets rise by LANES in each
 * cycle, and within a cycle they follow the round robin. No core waits for as many as LANES cycles. */
#define TICKET_SPREAD (LANES * LANES)

typedef struct {
    Lanes tickets;
    Lanes new_tickets[LANES + BATCH]; /* for a cycle in which each core is first, and for those after it */
    uint32_t count;                   /* of the cores. The other lanes have to be idle */
    uint32_t first;
} Arbiter;

typedef struct {
    uint32_t cycles;  /* fewer than BATCH if the next has a request from DIVIDER onwards */
    uint32_t unusual; /* a bit for each lane with such a request */
    BatchMask stalls; /* for each cycle, a bit for each lane that had to wait */
    Lanes progress;   /* the places by which each lane has moved on */
} Batch;

INLINE void open_arbiter(Arbiter *arbiter, uint32_t count, uint32_t first)
{
    Lanes ranks = {ROTATION(0)};
    for (uint32_t cycle = 0; cycle < count + BATCH; cycle++) {
        arbiter->new_tickets[cycle] = ranks + (int16_t)(TICKET_SPREAD + cycle * LANES);
        ranks += ((ranks == 0) & (int16_t)count) - 1;
    }
    arbiter->tickets = arbiter->new_tickets[first];
    arbiter->count = count;
    arbiter->first = first;
}

INLINE Lanes choose(Lanes mask, Lanes if_set, Lanes if_clear)
{
    return (if_set & mask) | (if_clear & ~mask);
}

INLINE uint32_t lanes_set(Lanes mask)
{
    return __builtin_bit_cast(LaneMask, __builtin_convertvector(mask, LaneBits));
}

/* Interleaves the bytes of the first halves of two vectors, and then those of their second halves. */
INLINE void zip(Bytes a, Bytes b, Bytes zipped[2])
{
    zipped[0] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    zipped[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

/* From the next places of each queue, makes a vector for each cycle, with the resources in the high bytes. */
INLINE void transpose_eight(const uint8_t *const places[8], EightLanes wanted[BATCH])
{
    Bytes twos[4][2], fours[2][2], eights[4], widened[BATCH];
#pragma unroll
    for (int n = 0; n < 4; n++) {
        Bytes a = {0}, b = {0};
        __builtin_memcpy(&a, places[n], BATCH);
        __builtin_memcpy(&b, places[n + 4], BATCH);
        zip(a, b, twos[n]);
    }
    zip(twos[0][0], twos[2][0], fours[0]);
    zip(twos[1][0], twos[3][0], fours[1]);
    zip(fours[0][0], fours[1][0], eights);
    zip(fours[0][1], fours[1][1], eights + 2);
#pragma unroll
    for (int n = 0; n < 4; n++)
        zip((Bytes){0}, eights[n], widened + 2 * n);
    __builtin_memcpy(wanted, widened, sizeof widened);
}

INLINE void transpose(const uint8_t *const places[LANES], Lanes wanted[BATCH])
{
    EightLanes low[BATCH], high[BATCH];
    transpose_eight(places, low);
    transpose_eight(places + LANES - 8, high);
#pragma unroll
    for (int cycle = 0; cycle < BATCH; cycle++)
        wanted[cycle] = __builtin_shufflevector(low[cycle], high[cycle], ROTATION(0));
}

#define LEAST __builtin_elementwise_min
#define GAP(n) (claims - __builtin_shufflevector(others, others, ROTATION(n)))

INLINE UnsignedLanes least_gap(UnsignedLanes claims, UnsignedLanes others)
{
    return LEAST(LEAST(LEAST(GAP(1), GAP(2)), LEAST(GAP(3), GAP(4))), LEAST(LEAST(GAP(5), GAP(6)), GAP(7)));
}

/* A claim is a ticket plus this, which keeps the claims on different resources far apart. */
INLINE UnsignedLanes spaced(Lanes wanted)
{
    return (UnsignedLanes)wanted * (LANES / 8);
}

/* A lane loses if some other claim is a little below its own. */
INLINE Lanes losers(UnsignedLanes claims)
{
    UnsignedLanes least = least_gap(claims, claims);
#if LANES == 16
    UnsignedLanes swapped = __builtin_shufflevector(claims, claims, ROUND(8, 0), ROUND(0, 0));
    least = LEAST(LEAST(least, claims - swapped), least_gap(claims, swapped));
#endif
    return least < TICKET_SPREAD;
}

/* `places` says where each lane is in its queue. For each cycle, `trace` gets the resource of each lane above
 * its progress so far. */
INLINE Batch arbitrate(Arbiter *arbiter, const uint8_t *const places[LANES], Lanes trace[BATCH])
{
    Lanes wanted[BATCH + 1] = {0};
    Batch batch = {0};
    transpose(places, wanted);
    Lanes current = wanted[0];
    UnsignedLanes claims = spaced(current) + (UnsignedLanes)arbiter->tickets;
#pragma unroll
    for (int cycle = 0; cycle < BATCH; cycle++, batch.cycles++) {
        if (UNLIKELY(batch.unusual = lanes_set(current < 0)))
            break;
        Lanes lost = losers(claims), tickets = arbiter->new_tickets[arbiter->first + cycle + 1];
        trace[cycle] = current | batch.progress;
        batch.progress -= ~lost;
        batch.stalls |= (BatchMask)lanes_set(lost) << cycle * LANES;
        claims = (UnsignedLanes)choose(lost, (Lanes)claims,
                                       (Lanes)(spaced(wanted[cycle + 1]) + (UnsignedLanes)tickets));
        current = choose(lost, current, wanted[cycle + 1]);
#pragma unroll
        for (int ahead = BATCH - 1; ahead > 0; ahead--)
            if (ahead > cycle + 1)
                wanted[ahead] = choose(lost, wanted[ahead - 1], wanted[ahead]);
    }
    uint32_t reached = arbiter->first + batch.cycles;
    arbiter->first = reached % arbiter->count;
    arbiter->tickets = (Lanes)(claims - spaced(current)) - (int16_t)((reached - arbiter->first) * LANES);
    return batch;
}

/* Gives up the claim that has waited longest, and returns its lane, or -1 if none has waited. */
INLINE int take_oldest_claim(Arbiter *arbiter)
{
    int16_t ticket = __builtin_reduce_min(arbiter->tickets);
    Lanes oldest = arbiter->tickets == ticket;
    if (ticket >= (int)(TICKET_SPREAD + arbiter->first * LANES))
        return -1;
    arbiter->tickets |= oldest & INT16_MAX;
    return __builtin_ctz(lanes_set(oldest));
}

/* Charges each cycle of waiting to its core and its instruction. */
INLINE void charge_conflicts(Timing *timing, const Replay *replays, uint64_t stalls, const Lanes *trace,
                             uint64_t start)
{
    for (; stalls; stalls &= stalls - 1) {
        uint64_t bit = __builtin_ctzll(stalls), traced = ((const uint16_t *)trace)[bit];
        const Replay *replay = &replays[bit % LANES];
        uint64_t place = place_at(replay, start + (traced & 0xff)) - replay->queue->resources;
        count_stall(timing, replay->core, replay->queue->slots[place], conflict_counter(traced >> 8), 1);
    }
}

INLINE uint64_t replay_in_lanes(Timing *timing, Replay *replays, uint32_t count, uint64_t now)
{
    uint8_t idle[LANES][BATCH];
    for (uint32_t n = count; n < LANES; n++)
        memset(idle[n], FIRST_IDLE + CORES + n, BATCH);
    Arbiter arbiter;
    open_arbiter(&arbiter, count, (uint32_t)now % count);
    for (bool ends = false; !ends;) {
        const uint8_t *places[LANES];
#pragma unroll
        for (uint32_t n = 0; n < LANES; n++)
            places[n] = n < count ? place_at(&replays[n], now) : idle[n];
        Lanes trace[BATCH];
        Batch batch = arbitrate(&arbiter, places, trace);
#pragma unroll
        for (uint32_t half = 0; half < LANES / 8; half++)
            charge_conflicts(timing, replays, batch.stalls >> 64 * half, trace + half * BATCH / 2, now);
#pragma unroll
        for (uint32_t n = 0; n < LANES; n++)
            if (n < count)
                replays[n].origin -= batch.cycles - (uint16_t)batch.progress[n];
        now += batch.cycles;
        if (!batch.unusual)
            continue;
        for (uint32_t lanes = batch.unusual; lanes; lanes &= lanes - 1)
            ends |= *place_at(&replays[__builtin_ctz(lanes)], now) >= FAR_AHEAD;
        uint32_t in_turn = (batch.unusual | batch.unusual << count) >> arbiter.first & ((1 << count) - 1);
        for (; in_turn && !ends; in_turn &= in_turn - 1)
            replay_serve(timing, &replays[(arbiter.first + __builtin_ctz(in_turn)) % count], now);
    }
    for (int lane; (lane = take_oldest_claim(&arbiter)) >= 0;)
        replay_serve(timing, &replays[lane], now);
    return now;
}
