/* The run-time half of clang's kernel-address sanitizer, for what our checkers cannot see: an overrun from
 * one local array into its neighbour in the same frame. The compiler poisons the shadow itself. */
#include <string.h>

#include "report.h"

#define SHADOW(address) ((int8_t *)(((address) >> 3) + 0x1e000000)) /* as in faults/sanitizers.py */

#define CHECK(address, size, verb)                                                                           \
    for (uintptr_t at = address; at != address + size; at++)                                                 \
        if (at >= 0x10000000 && at < 0x20000000 && *SHADOW(at) && (int8_t)(at & 7) >= *SHADOW(at))           \
    REPORT("%s outside a live local variable", verb)

#define HOOKS(suffix, size, ...)                                                                             \
    void __asan_load##suffix(uintptr_t address, ##__VA_ARGS__)                                               \
    {                                                                                                        \
        CHECK(address, size, "read");                                                                        \
    }                                                                                                        \
    void __asan_store##suffix(uintptr_t address, ##__VA_ARGS__)                                              \
    {                                                                                                        \
        CHECK(address, size, "write");                                                                       \
    }

HOOKS(1, 1)
HOOKS(2, 2)
HOOKS(4, 4)
HOOKS(8, 8)
HOOKS(16, 16)
HOOKS(N, size, uintptr_t size)

/* An assignment of a struct to itself comes here too, and is allowed. */
void *__asan_memcpy(void *to, const void *from, size_t size)
{
    uintptr_t target = (uintptr_t)to, source = (uintptr_t)from;
    CHECK(source, size, "read");
    CHECK(target, size, "write");
    if (target != source && (target - source < size || source - target < size))
        REPORT("%s between blocks that overlap", "memcpy");
    return memcpy(to, from, size);
}

void *__asan_memmove(void *to, const void *from, size_t size)
{
    CHECK((uintptr_t)from, size, "read");
    CHECK((uintptr_t)to, size, "write");
    return memmove(to, from, size);
}

void *__asan_memset(void *block, int value, size_t size)
{
    CHECK((uintptr_t)block, size, "write");
    return memset(block, value, size);
}

void __asan_handle_no_return(void)
{
}
