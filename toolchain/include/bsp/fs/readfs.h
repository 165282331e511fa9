/* Only the type: the guest has no file system, and a call to pi_fs_* is refused at link time. */
#pragma once

#include "pmsis.h"

typedef struct pi_fs_file_s {
    unsigned size;
} pi_fs_file_t;
