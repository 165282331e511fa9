/* Triage builds with these run unchecked in a 64 MiB L2, whose unused upper part holds their shadow. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REPORT(format, ...)                                                                                  \
    (printf("\npulp-sim sanitizer %p " format "\n", __builtin_return_address(0), __VA_ARGS__), exit(1))
