/* Arbitrates the banks and the FPUs for eight cores at once, with a lane of a vector for each. Conflicts are
 * too frequent and too irregular to branch on. */
#pragma once

#include "timing/timing.h"

#define LANES 8
#define BATCH 8 /* cycles */

typedef int16_t Lanes __attribute__((vector_size(2 * LANES)));
typedef uint16_t UnsignedLanes __attribute__((vector_size(2 * LANES)));
typedef uint8_t LaneBytes __attribute__((vector_size(LANES)));
typedef bool LaneBits __attribute__((ext_vector_type(LANES)));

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
    uint64_t stalls;  /* for each cycle, a byte with a bit for each lane that had to wait */
    Lanes progress;   /* the places by which each lane has moved on */
} Batch;

INLINE void open_arbiter(Arbiter *arbiter, uint32_t count, uint32_t first)
{
    Lanes ranks = {0, 1, 2, 3, 4, 5, 6, 7};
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
    return __builtin_bit_cast(uint8_t, __builtin_convertvector(mask, LaneBits));
}

typedef uint8_t Bytes __attribute__((vector_size(16)));

/* Interleaves the bytes of the first halves of two vectors, and then those of their second halves. */
INLINE void zip(Bytes a, Bytes b, Bytes zipped[2])
{
    zipped[0] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    zipped[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

/* From the next places of each queue, makes a vector for each cycle, with the resources in the high bytes. */
INLINE void transpose(const uint8_t *const places[LANES], Lanes wanted[BATCH])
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

#define ROTATED(lanes, n)                                                                                    \
    __builtin_shufflevector(lanes, lanes, n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7)

/* Each claim is a resource above a ticket. A lane loses if some other claim is a little below its own. */
INLINE Lanes losers(UnsignedLanes claims)
{
#define GAP(n) (claims - ROTATED(claims, n))
#define LEAST __builtin_elementwise_min
    UnsignedLanes least =
        LEAST(LEAST(LEAST(GAP(1), GAP(2)), LEAST(GAP(3), GAP(4))), LEAST(LEAST(GAP(5), GAP(6)), GAP(7)));
#undef GAP
#undef LEAST
    return least < 2 * TICKET_SPREAD;
}

/* `places` says where each lane is in its queue. For each cycle, `trace` gets the resource of each lane above
 * its progress so far. */
INLINE Batch arbitrate(Arbiter *arbiter, const uint8_t *const places[LANES], Lanes trace[BATCH])
{
    Lanes wanted[BATCH + 1] = {0};
    Batch batch = {0};
    transpose(places, wanted);
    Lanes claims = wanted[0] | arbiter->tickets;
#pragma unroll
    for (int cycle = 0; cycle < BATCH; cycle++, batch.cycles++) {
        if (UNLIKELY(batch.unusual = lanes_set(claims < 0)))
            break;
        Lanes lost = losers((UnsignedLanes)claims);
        trace[cycle] = (claims & ~0xff) | batch.progress;
        batch.progress -= ~lost;
        batch.stalls |= (uint64_t)lanes_set(lost) << cycle * LANES;
        claims = choose(lost, claims, wanted[cycle + 1] | arbiter->new_tickets[arbiter->first + cycle + 1]);
#pragma unroll
        for (int ahead = BATCH - 1; ahead > 0; ahead--)
            if (ahead > cycle + 1)
                wanted[ahead] = choose(lost, wanted[ahead - 1], wanted[ahead]);
    }
    uint32_t reached = arbiter->first + batch.cycles;
    arbiter->first = reached % arbiter->count;
    arbiter->tickets = (claims & 0xff) - (int16_t)((reached - arbiter->first) * LANES);
    return batch;
}

/* Gives up the claim that has waited longest, and returns its lane, or -1 if none has waited. */
INLINE int take_oldest_claim(Arbiter *arbiter)
{
    int16_t ticket = __builtin_reduce_min(arbiter->tickets);
    Lanes oldest = arbiter->tickets == ticket;
    if (ticket >= (int)(TICKET_SPREAD + arbiter->first * LANES))
        return -1;
    arbiter->tickets |= oldest & 0xff;
    return __builtin_ctz(lanes_set(oldest));
}
