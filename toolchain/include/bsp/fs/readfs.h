/* Only the type is provided. The guest has no file system, so a call to pi_fs_* fails at link time. */
#pragma once

#include "pmsis.h"

typedef struct pi_fs_file_s {
    unsigned size;
} pi_fs_file_t;
