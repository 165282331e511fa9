/* IEEE arithmetic with every rounding mode and exception flag, for when the host's own will not do.
 *
 * A result is first computed as a double. That is either exact, or close enough that it lies on the same side
 * of every float, and of every midpoint between two, as the exact result. It is then rounded once. */
#pragma once

#include "core/machine.h"

#define SIGN 0x80000000u
#define CANONICAL_NAN 0x7fc00000u

enum Rounding { NEAREST, TO_ZERO, DOWN, UP, NEAREST_AWAY, DYNAMIC = 7 };
enum Flag { INEXACT = 1, UNDERFLOW = 2, OVERFLOW = 4, DIVIDE_BY_ZERO = 8, INVALID = 16 };

typedef struct {
    uint32_t *flags; /* NULL if nothing can read them */
    enum Rounding rounding;
} Fpu;

typedef struct {
    int exponent_bits, fraction_bits;
} Format;

#define SINGLE ((Format){8, 23})

/* Functions would do, but translated code has so many of these that inlining them takes long. */
#define REINTERPRET(From, To, value) __builtin_bit_cast(To, (From)(value))
#define as_float(bits) REINTERPRET(uint32_t, float, bits)
#define as_bits(value) REINTERPRET(float, uint32_t, value)

INLINE void raise_flags(Fpu fpu, uint32_t flags)
{
    if (fpu.flags)
        *fpu.flags |= flags;
}

INLINE bool is_signalling(float value)
{
    return value != value && !(as_bits(value) & 1u << 22);
}

INLINE double round_to_whole(double value, enum Rounding rounding)
{
    return rounding == NEAREST   ? __builtin_rint(value)
           : rounding == TO_ZERO ? __builtin_trunc(value)
           : rounding == DOWN    ? __builtin_floor(value)
           : rounding == UP      ? __builtin_ceil(value)
                                 : __builtin_round(value);
}

INLINE double power_of_two(int exponent)
{
    return REINTERPRET(uint64_t, double, (uint64_t)(exponent + 1023) << 52);
}

/* Rounds to a multiple of 2 ** exponent. */
INLINE double round_at(double value, int exponent, enum Rounding rounding)
{
    return round_to_whole(value * power_of_two(-exponent), rounding) * power_of_two(exponent);
}

/* The nearest value of a format, in the direction of the rounding mode. A float holds any of them. */
OUT_OF_LINE float round_to(Format format, Fpu fpu, double value)
{
    if (value == 0 || !__builtin_isfinite(value))
        return value;
    int highest = (1 << (format.exponent_bits - 1)) - 1, lowest = 1 - highest;
    int exponent = (REINTERPRET(double, uint64_t, value) >> 52 & 0x7ff) - 1023;
    double rounded = round_at(value, exponent - format.fraction_bits, fpu.rounding);
    if (__builtin_fabs(rounded) >= power_of_two(highest + 1)) {
        raise_flags(fpu, OVERFLOW | INEXACT);
        bool stays_finite = fpu.rounding == TO_ZERO || fpu.rounding == (value > 0 ? DOWN : UP);
        double largest = power_of_two(highest + 1) - power_of_two(highest - format.fraction_bits);
        return __builtin_copysign(stays_finite ? largest : __builtin_inf(), value);
    }
    bool is_tiny = __builtin_fabs(rounded) < power_of_two(lowest); /* RISC-V asks this after rounding */
    if (exponent < lowest)
        rounded = round_at(value, lowest - format.fraction_bits, fpu.rounding);
    if (rounded != value)
        raise_flags(fpu, is_tiny ? UNDERFLOW | INEXACT : INEXACT);
    return rounded;
}

/* Rounds the result of an operation on `a` and `b`. A NaN is invalid unless a quiet operand brought it in. */
OUT_OF_LINE float conclude(Format format, Fpu fpu, double result, float a, float b)
{
    if (result == result)
        return round_to(format, fpu, result);
    if ((a == a && b == b) || is_signalling(a) || is_signalling(b))
        raise_flags(fpu, INVALID);
    return as_float(CANONICAL_NAN);
}

/* A sum that is not exact is made odd, so that it cannot be taken for a tie when it is rounded again. */
INLINE double sum_rounded_to_odd(double a, double b, enum Rounding rounding)
{
    double sum = a + b, part = sum - a, error = (a - (sum - part)) + (b - part);
    uint64_t bits = REINTERPRET(double, uint64_t, sum);
    if (sum == 0 && rounding == DOWN) /* this is the one mode in which 1 - 1 is -0 */
        return __builtin_signbit(a) || __builtin_signbit(b) ? -0.0 : 0.0;
    if (__builtin_isfinite(sum) && error != 0 && bits % 2 == 0)
        bits += (error > 0) == (sum > 0) ? 1 : -1;
    return REINTERPRET(uint64_t, double, bits);
}

OUT_OF_LINE float exact_fused(Format format, Fpu fpu, float a, float b, float c)
{
    double product = (double)a * b;
    if (product != product) { /* infinity times zero is invalid even when a quiet NaN is added */
        raise_flags(fpu, is_signalling(c) ? INVALID : 0);
        return conclude(format, fpu, product, a, b);
    }
    return conclude(format, fpu, sum_rounded_to_odd(product, c, fpu.rounding), a, c);
}

OUT_OF_LINE float exact_quotient(Format format, Fpu fpu, float a, float b)
{
    if (b == 0 && a != 0 && __builtin_isfinite(a))
        raise_flags(fpu, DIVIDE_BY_ZERO);
    return conclude(format, fpu, (double)a / b, a, b);
}
