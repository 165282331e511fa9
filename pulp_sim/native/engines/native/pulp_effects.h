/* The functions that the effects of PULP's instructions call, and those of 16-bit floats. */
#pragma once

#include "engines/native/effects.h"

#define HALF ((Format){5, 10})
#define BFLOAT ((Format){8, 7})

INLINE uint32_t pack2(uint16_t low, uint16_t high)
{
    return low | (uint32_t)high << 16;
}

INLINE uint32_t pack4(uint8_t first, uint8_t second, uint8_t third, uint8_t fourth)
{
    return pack2(first | second << 8, third | fourth << 8);
}

/* The largest signed number of so many bits. */
INLINE uint32_t largest(uint32_t bits)
{
    return ((1u << bits) - 1) >> 1;
}

INLINE uint32_t clip(int32_t value, int32_t low, int32_t high)
{
    return value <= low ? low : value >= high ? high : value; /* the order matters if low > high */
}

/* A field that would reach past bit 31 ends there. */
INLINE uint32_t field_mask(uint32_t length_less_one, uint32_t lowest)
{
    return ((2u << length_less_one) - 1) << lowest;
}

INLINE uint32_t signed_field(uint32_t value, uint32_t mask, uint32_t lowest)
{
    int above = __builtin_clz(mask);
    return (int32_t)(value << above) >> (above + lowest);
}

/* The low 32 - `dropped` bits, with their digits of `radix` + 1 bits in reverse order. */
INLINE uint32_t reversed_digits(uint32_t value, uint32_t dropped, uint32_t radix)
{
    uint32_t digit = radix % 3 + 1, reversed = 0;
    value <<= dropped;
    for (uint32_t done = 0; done + digit <= 32; done += digit, value <<= digit)
        reversed |= value >> (32 - digit) << done;
    return reversed;
}

INLINE uint32_t infinity_of(Format format)
{
    return ((1u << format.exponent_bits) - 1) << format.fraction_bits;
}

INLINE int bias_of(Format format)
{
    return (1 << (format.exponent_bits - 1)) - 1;
}

/* A 16-bit float as a float. A signalling NaN stays one. */
INLINE float widen(Format format, uint16_t bits)
{
    if (format.exponent_bits == SINGLE.exponent_bits)
        return as_float((uint32_t)bits << 16);
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = bits & 0x7fff;
    uint32_t shifted = magnitude << (SINGLE.fraction_bits - format.fraction_bits);
    if (UNLIKELY(magnitude >= infinity_of(format)))
        return as_float(sign | infinity_of(SINGLE) | shifted);
    return as_float(sign | shifted) * (float)power_of_two(bias_of(SINGLE) - bias_of(format));
}

/* The reverse, of a value that the format holds. Any NaN becomes the canonical one. */
INLINE uint16_t short_bits(Format format, float value)
{
    if (UNLIKELY(value != value))
        return infinity_of(format) | 1u << (format.fraction_bits - 1);
    uint32_t scaled = as_bits(value * (float)power_of_two(bias_of(format) - bias_of(SINGLE)));
    return (scaled >> 16 & 0x8000) | (scaled >> (SINGLE.fraction_bits - format.fraction_bits) & 0x7fff);
}

/* Rounds the result of an operation on `a` and `b`, as `conclude` does. A normal one is rounded in line. */
INLINE uint16_t narrow(Format format, Fpu fpu, double result, float a, float b)
{
    int dropped = 52 - format.fraction_bits;
    uint64_t bits = REINTERPRET(double, uint64_t, result), magnitude = bits & INT64_MAX;
    uint64_t rounded = (magnitude + (1ull << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
    rounded -= (uint64_t)(1023 - bias_of(format)) << format.fraction_bits;
    uint32_t smallest = 1u << format.fraction_bits, sign = bits >> 48 & 0x8000;
    if (LIKELY(fpu.rounding == NEAREST && !fpu.flags && rounded - smallest < infinity_of(format) - smallest))
        return sign | rounded;
    return magnitude ? short_bits(format, conclude(format, fpu, result, a, b)) : sign;
}

INLINE uint16_t short_from(Format format, Fpu fpu, float value)
{
    return narrow(format, fpu, value, value, value);
}

INLINE uint16_t short_sum(Format format, Fpu fpu, uint16_t a, uint16_t b)
{
    float x = widen(format, a), y = widen(format, b);
    return narrow(format, fpu, sum_rounded_to_odd(x, y, fpu.rounding), x, y);
}

INLINE uint16_t short_product(Format format, Fpu fpu, uint16_t a, uint16_t b)
{
    float x = widen(format, a), y = widen(format, b);
    return narrow(format, fpu, (double)x * y, x, y);
}

INLINE uint16_t short_fused(Format format, Fpu fpu, uint16_t a, uint16_t b, uint16_t c)
{
    float x = widen(format, a), y = widen(format, b), z = widen(format, c);
    double result = sum_rounded_to_odd((double)x * y, z, fpu.rounding);
    return LIKELY(result == result) ? narrow(format, fpu, result, x, z)
                                    : short_bits(format, exact_fused(format, fpu, x, y, z));
}

INLINE uint16_t short_quotient(Format format, Fpu fpu, uint16_t a, uint16_t b)
{
    return short_bits(format, exact_quotient(format, fpu, widen(format, a), widen(format, b)));
}

INLINE uint16_t short_square_root(Format format, Fpu fpu, uint16_t a)
{
    float x = widen(format, a);
    return narrow(format, fpu, __builtin_sqrt(x), x, x);
}
