/* The functions that the effects in the instruction table call. They give RISC-V's results on any host. */
#pragma once

#include <float.h>

#include "engines/native/rounding.h"

#define FLAG_MASK 0x1fu
#define ROUNDING_SHIFT 5 /* in fcsr */

INLINE uint32_t signed_quotient(int32_t a, int32_t b)
{
    return b == 0 ? ~0u : b == -1 ? -(uint32_t)a : (uint32_t)(a / b);
}

/* CSR 1 is the flags, 2 the rounding mode and 3 both. Returns the old value. */
INLINE uint32_t change_csr(Core *core, uint32_t csr, uint32_t clear, uint32_t set)
{
    uint32_t mask = (csr & 1 ? FLAG_MASK : 0) | (csr & 2 ? 7u << ROUNDING_SHIFT : 0);
    uint32_t shift = csr == 2 ? ROUNDING_SHIFT : 0, old = (core->fcsr & mask) >> shift;
    core->fcsr = (core->fcsr & ~mask) | (((old & ~clear) | set) << shift & mask);
    return old;
}

/* The bits of a computed value. The host keeps the sign and payload of a NaN, and RISC-V does not. */
INLINE uint32_t canonical(float value)
{
    if (UNLIKELY(value != value)) {
        __asm__(""); /* keeps this a branch, which adds nothing to the latency of a chain of sums */
        value = as_float(CANONICAL_NAN);
    }
    return as_bits(value);
}

/* Whether the host's result will do: it is rounded as asked, and it cannot have raised a new flag. */
INLINE bool suffices(Fpu fpu, float result)
{
    float magnitude = __builtin_fabsf(result);
    return LIKELY(fpu.rounding == NEAREST &&
                  (!fpu.flags || (*fpu.flags & INEXACT && FLT_MIN < magnitude && magnitude <= FLT_MAX)));
}

INLINE float fused(Fpu fpu, float a, float b, float c)
{
    float result = __builtin_fmaf(a, b, c);
    return suffices(fpu, result) ? result : exact_fused(SINGLE, fpu, a, b, c);
}

INLINE float sum(Fpu fpu, float a, float b)
{
    return suffices(fpu, a + b) ? a + b : exact_fused(SINGLE, fpu, a, 1, b);
}

INLINE float product(Fpu fpu, float a, float b)
{
    return suffices(fpu, a * b) ? a * b : conclude(SINGLE, fpu, (double)a * b, a, b);
}

INLINE float quotient(Fpu fpu, float a, float b)
{
    return suffices(fpu, a / b) ? a / b : exact_quotient(SINGLE, fpu, a, b);
}

INLINE float square_root(Fpu fpu, float a)
{
    float result = __builtin_sqrtf(a);
    return suffices(fpu, result) ? result : conclude(SINGLE, fpu, __builtin_sqrt(a), a, a);
}

INLINE float from_integer(Fpu fpu, double value)
{
    return suffices(fpu, value) ? (float)value : round_to(SINGLE, fpu, value);
}

/* A value out of range gives the nearer limit, and a NaN the upper one. */
INLINE uint32_t to_integer(Fpu fpu, float value, double lowest, double highest)
{
    double whole = round_to_whole(value, fpu.rounding);
    if (UNLIKELY(!(lowest <= whole && whole <= highest))) {
        raise_flags(fpu, INVALID);
        return (int64_t)(whole < lowest ? lowest : highest);
    }
    raise_flags(fpu, whole != value ? INEXACT : 0);
    return (int64_t)whole;
}

INLINE float other_than_nan(Fpu fpu, float a, float b)
{
    raise_flags(fpu, is_signalling(a) || is_signalling(b) ? INVALID : 0);
    return a == a ? a : b;
}

/* Comparing in both orders makes -0 the smaller zero, without a branch on the data. */
INLINE float minimum(Fpu fpu, float a, float b)
{
    return UNLIKELY(__builtin_isunordered(a, b)) ? other_than_nan(fpu, a, b)
                                                 : as_float(as_bits(a < b ? a : b) | as_bits(b < a ? b : a));
}

INLINE float maximum(Fpu fpu, float a, float b)
{
    return UNLIKELY(__builtin_isunordered(a, b)) ? other_than_nan(fpu, a, b)
                                                 : as_float(as_bits(a > b ? a : b) & as_bits(b > a ? b : a));
}

INLINE bool equal(Fpu fpu, float a, float b)
{
    raise_flags(fpu, is_signalling(a) || is_signalling(b) ? INVALID : 0);
    return a == b;
}

INLINE bool less(Fpu fpu, float a, float b)
{
    raise_flags(fpu, __builtin_isunordered(a, b) ? INVALID : 0);
    return a < b;
}

INLINE bool less_or_equal(Fpu fpu, float a, float b)
{
    raise_flags(fpu, __builtin_isunordered(a, b) ? INVALID : 0);
    return a <= b;
}

/* Bits 0 to 7 go from minus infinity through the zeros to plus infinity. 8 and 9 are the NaNs. */
INLINE uint32_t float_class(Format format, uint32_t bits)
{
    uint32_t sign = 1u << (format.exponent_bits + format.fraction_bits), magnitude = bits & (sign - 1);
    uint32_t smallest_normal = 1u << format.fraction_bits, infinity = sign - smallest_normal;
    if (magnitude > infinity)
        return magnitude & smallest_normal / 2 ? 1u << 9 : 1u << 8;
    int rank = (magnitude > 0) + (magnitude >= smallest_normal) + (magnitude == infinity);
    return 1u << (bits & sign ? 3 - rank : 4 + rank);
}
