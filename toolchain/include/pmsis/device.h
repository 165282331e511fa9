/* The SDK has a header of this name. */
#include "pmsis.h"
