/* Two 16-bit elements in one register, and arithmetic on both at once. Only for TWO_LANES. */
#pragma once

#include "share.h"

typedef uint32_t __attribute__((may_alias)) pair_t;

/* A lane has 8 or 11 bits, so a long sum would stop growing in it. It takes a run of at most this many terms,
 * and the runs are added up in a float. */
#ifdef KERNELS_BFLOAT16
enum { LONGEST_RUN = 32 };
#else
enum { LONGEST_RUN = 64 };
#endif

SPECIALISED pair_t pair_of(real_t low, real_t high)
{
    return __builtin_bit_cast(uint16_t, low) | (pair_t) __builtin_bit_cast(uint16_t, high) << 16;
}

SPECIALISED real_t lane_of(pair_t pair, int lane)
{
    return __builtin_bit_cast(real_t, (uint16_t)(pair >> 16 * lane));
}

/* A bfloat16 is the upper half of a float, so it needs no conversion. */
SPECIALISED float widened_lane(pair_t pair, int lane)
{
#ifdef KERNELS_BFLOAT16
    return __builtin_bit_cast(float, lane ? pair & 0xFFFF0000 : pair << 16);
#else
    return pinned(lane_of(pair, lane));
#endif
}

SPECIALISED pair_t rounded_pair(float low, float high)
{
    pair_t pair;
    __asm__("vfcpka." HALF_FORMAT ".s %0, %1, %2" : "=r"(pair) : "r"(low), "r"(high));
    return pair;
}

/* Whether each row of a matrix can be read as pairs without a misaligned load. */
SPECIALISED int has_aligned_rows(const real_t *matrix, int row_stride)
{
    return (uintptr_t)matrix % sizeof(pair_t) == 0 && row_stride % 2 == 0;
}

/* Returns sums + a * b, lane by lane. */
SPECIALISED pair_t add_products(pair_t sums, pair_t a, pair_t b)
{
    __asm__("vfmac." HALF_FORMAT " %0, %1, %2" : "+r"(sums) : "r"(a), "r"(b));
    return sums;
}

/* Returns sums + a * scale, with the one scale for both lanes. */
SPECIALISED pair_t add_scaled(pair_t sums, pair_t a, real_t scale)
{
    __asm__("vfmac.r." HALF_FORMAT " %0, %1, %2" : "+r"(sums) : "r"(a), "r"(pair_of(scale, 0)));
    return sums;
}
