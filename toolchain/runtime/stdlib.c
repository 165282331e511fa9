/* exit and abort, malloc and its relatives on the L2 heap, and random numbers. */
#include <assert.h>
#include <errno.h>
#include <stdint.h>

#include "pmsis.h"

void exit(int status)
{
    pmsis_exit(status);
}

void abort(void)
{
    PULP_SIM_CALL3(ABORT, 0, 0, 0);
    __builtin_unreachable();
}

void __assert_fail(const char *condition, const char *file, int line, const char *function)
{
    (void)file, (void)line, (void)function;
    PULP_SIM_CALL3(ABORT, condition, 0, 0);
    __builtin_unreachable();
}

void *malloc(size_t size)
{
    return pi_l2_malloc((int)size);
}

void free(void *block)
{
    if (block)
        PULP_SIM_CALL7(FREE, 2, block, 0, 0, 0, 0, 0);
}

void *calloc(size_t count, size_t size)
{
    void *block = size && count > SIZE_MAX / size ? NULL : malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *realloc(void *block, size_t size)
{
    void *moved = malloc(size);
    if (moved && block) {
        size_t old_size = PULP_SIM_CALL3(BLOCK_SIZE, block, 0, 0);
        memcpy(moved, block, old_size < size ? old_size : size);
        free(block);
    }
    return moved;
}

int abs(int value)
{
    return value < 0 ? -value : value;
}

long labs(long value)
{
    return value < 0 ? -value : value;
}

/* Each core has its own errno, so that the maths library cannot cause a race. */
int *__errno_location(void)
{
    static int error_numbers[16];
    return &error_numbers[pi_core_id()];
}

static uint64_t random_state;

void srand(unsigned seed)
{
    random_state = seed - 1;
}

int rand(void)
{
    random_state = random_state * 6364136223846793005u + 1; /* Knuth's MMIX multiplier */
    return (int)(random_state >> 33);
}
