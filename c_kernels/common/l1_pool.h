/* A pool of L1 blocks. A block stays allocated after use, so the next layer gets it without calling the
 * allocator. Only the master core may call these functions. */
#pragma once

#include <stddef.h>

/* Returns the smallest idle block that holds `count` elements, or else a new one, or NULL if L1 is full. */
void *l1_pool_take(size_t count, size_t element_size);

/* Gives a block back to the pool, where it is idle. NULL is ignored. */
void l1_pool_give(void *block);

/* Returns the idle blocks to the allocator. */
void l1_pool_release(void);
