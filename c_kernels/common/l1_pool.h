/* Blocks of L1 that outlive their use, so that the next layer gets them without the allocator. Only the
 * master core may call these. */
#pragma once

#include <stddef.h>

/* Room for `count` elements: the smallest idle block that has it, or else a new one. NULL if L1 is full. */
void *l1_pool_take(size_t count, size_t element_size);

/* Makes a block idle. NULL is ignored. */
void l1_pool_give(void *block);

/* Returns the idle blocks to the allocator. */
void l1_pool_release(void);
