#include "pmsis.h"

pos_alloc_t pos_alloc_l2[2];

void pos_alloc_dump(pos_alloc_t *pool)
{
    (void)pool;
    puts("pulp-sim keeps the heap outside the program, so there is no free list to show");
}
