/* Conversions to bfloat16. The bundled compiler emits calls to them, but its libraries lack them. */
#include <stdint.h>

__bf16 __truncsfbf2(float value)
{
    uint32_t bits = __builtin_bit_cast(uint32_t, value);
    int is_nan = (bits & 0x7fffffff) > 0x7f800000;
    uint32_t rounded = is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1); /* to nearest even */
    return __builtin_bit_cast(__bf16, (uint16_t)(rounded >> 16));
}

__bf16 __truncdfbf2(double value)
{
    /* The intermediate float is rounded to odd, which prevents a double-rounding error. */
    float narrow = (float)value;
    uint32_t bits = __builtin_bit_cast(uint32_t, narrow);
    if (narrow != value && value == value)
        bits = (bits - (__builtin_fabs(narrow) > __builtin_fabs(value))) | 1;
    return __truncsfbf2(__builtin_bit_cast(float, bits));
}
