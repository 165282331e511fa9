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
#include "pmsis/perf.h"
#include "pmsis/team.h"

#define PI_L1 __attribute__((section(".data_l1")))
#define PI_CL_L1 PI_L1
#define PI_L2 __attribute__((section(".l2_data")))
#define PI_FC_L1 __attribute__((section(".data_fc")))
