/* Locks in L1. A load from an address with bit 20 set returns the value and leaves all ones. */
#pragma once

#include <stdint.h>

#include "pulp_sim/services.h"

#define ARCHI_L1_TAS_BIT 20

PULP_SIM_INLINE unsigned pos_tas_addr(unsigned address)
{
    return address | 1u << ARCHI_L1_TAS_BIT;
}

/* The empty statements keep the compiler from moving an access out from under the lock. */
#define PULP_SIM_TEST_AND_SET(bits)                                                                          \
    PULP_SIM_INLINE int##bits##_t pos_tas_lock_##bits(unsigned address)                                      \
    {                                                                                                        \
        __asm__ volatile("" : : : "memory");                                                                 \
        int##bits##_t old = *(volatile int##bits##_t *)pos_tas_addr(address);                                \
        __asm__ volatile("" : : : "memory");                                                                 \
        return old;                                                                                          \
    }                                                                                                        \
    PULP_SIM_INLINE void pos_tas_unlock_##bits(unsigned address, int##bits##_t value)                        \
    {                                                                                                        \
        __asm__ volatile("" : : : "memory");                                                                 \
        *(volatile int##bits##_t *)address = value;                                                          \
        __asm__ volatile("" : : : "memory");                                                                 \
    }
PULP_SIM_TEST_AND_SET(8)
PULP_SIM_TEST_AND_SET(16)
PULP_SIM_TEST_AND_SET(32)
