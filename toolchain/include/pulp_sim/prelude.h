/* This is included before every C file. It defines what PULP's own compiler has built in. */
#pragma once
#pragma GCC system_header

#define __PULP_SIM__ 1

#if defined(PULP_SIM_NATIVE_BUILTINS) && defined(__gap9__)
/* The compiler has both 16-bit types. */
#elif (defined(__clang__) && __clang_major__ >= 18) || defined(__BFLT16_MAX__)
typedef _Float16 float16;
typedef __bf16 float16alt;
#else
/* This compiler has no 16-bit floats. A placeholder type lets headers mention them. The build refuses
 * every function whose code depends on which placeholder is chosen. */
#ifndef PULP_SIM_STAND_IN
#define PULP_SIM_STAND_IN unsigned short
#endif
__asm__("# pulp-sim: stand-in for 16-bit floats");
typedef PULP_SIM_STAND_IN float16;
typedef PULP_SIM_STAND_IN float16alt;
#endif

typedef short v2s __attribute__((vector_size(4)));
typedef unsigned short v2u __attribute__((vector_size(4)));
typedef signed char v4s __attribute__((vector_size(4)));
typedef unsigned char v4u __attribute__((vector_size(4)));

#ifdef PULP_SIM_V2F16
typedef float16 v2f16 __attribute__((vector_size(4)));
typedef float16alt v2f16a __attribute__((vector_size(4)));
typedef v2f16a v2f16alt;
#endif

#if defined(__pulp__) && !defined(PULP_SIM_NATIVE_BUILTINS)
#include "builtins.h"
#endif

#ifdef __clang__
/* GCC's __builtin_shuffle, for vectors of 32 bits. It cannot be a macro, because the comma in a
 * literal such as (v2s){1, 0} would split the macro's arguments. */
#define PULP_SIM_SHUFFLES(element)                                                                           \
    typedef element pulp_sim_pair_##element __attribute__((vector_size(4)));                                 \
    static __inline__ __attribute__((overloadable, always_inline, nodebug)) pulp_sim_pair_##element          \
    pulp_sim_shuffle(pulp_sim_pair_##element a, pulp_sim_pair_##element b, v2s mask)                         \
    {                                                                                                        \
        return (pulp_sim_pair_##element){(mask[0] & 2 ? b : a)[mask[0] & 1],                                 \
                                         (mask[1] & 2 ? b : a)[mask[1] & 1]};                                \
    }                                                                                                        \
    static __inline__ __attribute__((overloadable, always_inline, nodebug)) pulp_sim_pair_##element          \
    pulp_sim_shuffle(pulp_sim_pair_##element a, v2s mask)                                                    \
    {                                                                                                        \
        return pulp_sim_shuffle(a, a, mask);                                                                 \
    }
#define PULP_SIM_BYTE_SHUFFLES(vector)                                                                       \
    static __inline__ __attribute__((overloadable, always_inline, nodebug)) vector pulp_sim_shuffle(         \
        vector a, vector b, v4s mask)                                                                        \
    {                                                                                                        \
        return (vector)PULP_SIM_SHUFFLE_BYTES(a, b, mask);                                                   \
    }                                                                                                        \
    static __inline__ __attribute__((overloadable, always_inline, nodebug)) vector pulp_sim_shuffle(         \
        vector a, v4s mask)                                                                                  \
    {                                                                                                        \
        return pulp_sim_shuffle(a, a, mask);                                                                 \
    }
#ifdef __pulp__
#define PULP_SIM_SHUFFLE_BYTES __builtin_pulp_shuffle2b
#else
#define PULP_SIM_BYTE(a, b, choice) (choice & 4 ? b : a)[choice & 3]
#define PULP_SIM_SHUFFLE_BYTES(a, b, mask)                                                                   \
    (v4s)                                                                                                    \
    {                                                                                                        \
        PULP_SIM_BYTE(a, b, mask[0]), PULP_SIM_BYTE(a, b, mask[1]), PULP_SIM_BYTE(a, b, mask[2]),            \
            PULP_SIM_BYTE(a, b, mask[3])                                                                     \
    }
#endif
typedef unsigned short pulp_sim_ushort;
PULP_SIM_BYTE_SHUFFLES(v4s)
PULP_SIM_BYTE_SHUFFLES(v4u)
PULP_SIM_SHUFFLES(short)
PULP_SIM_SHUFFLES(pulp_sim_ushort)
#if __clang_major__ >= 18
PULP_SIM_SHUFFLES(float16)
PULP_SIM_SHUFFLES(float16alt)
#endif
#define __builtin_shuffle pulp_sim_shuffle
#endif
