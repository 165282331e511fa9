/* Many small programs in one build. The test appends a function that calls one of them by its number. */
#include <stddef.h>
#include <string.h>

#include "pmsis.h"

#define CASE(name) static void name(void)

volatile int eight = 8;
volatile float sink;
