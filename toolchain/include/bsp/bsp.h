/* Included by apps that never call into it. There is no board support here. */
#pragma once

#include "pmsis.h"
