/* The part of PMSIS, the API of PULP chips, that pulp-sim provides. docs/apps.md lists it. */
#pragma once
#pragma GCC system_header

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmsis/cluster.h"
#include "pmsis/dma.h"
#include "pmsis/heap.h"
#include "pmsis/lock.h"
#include "pmsis/perf.h"
#include "pmsis/team.h"
#ifdef __pulp__
#include "pmsis/dsp.h"
#endif

/* The SDK's C library is newlib, and real code uses these private names of it. */
typedef int8_t __int8_t;
typedef uint8_t __uint8_t;
typedef int16_t __int16_t;
typedef uint16_t __uint16_t;
typedef int32_t __int32_t;
typedef uint32_t __uint32_t;
typedef int64_t __int64_t;
typedef uint64_t __uint64_t;

#define PI_L1 __attribute__((section(".data_l1")))
#define PI_CL_L1 PI_L1
#define PI_CL_L1_TINY __attribute__((section(".data_tiny_l1")))
#define PI_L2 __attribute__((section(".l2_data")))
#define PI_FC_L1 __attribute__((section(".data_fc")))
