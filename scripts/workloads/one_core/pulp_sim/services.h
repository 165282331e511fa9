/* No services, so that the same code runs on QEMU, on bare Unicorn and on the host. */
#pragma once

#define PULP_SIM_INLINE static inline
#define PULP_SIM_CALL0(...) (__builtin_trap(), 0ul)
#define PULP_SIM_CALL3 PULP_SIM_CALL0
#define PULP_SIM_CALL7 PULP_SIM_CALL0
