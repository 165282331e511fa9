/* Some apps include this header and never call into it. pulp-sim has no board support package. */
#pragma once

#include "pmsis.h"
