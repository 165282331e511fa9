/* Helpers for observers, which watch the instructions that a machine runs. */
#pragma once

#include <stddef.h>

#include "engines/api.h"

#define CONTROLLER (CORES - 1)
#define L1_WINDOW 0
#define NULL_WINDOW 2
#define SDK_NULL_SIZE 4 /* the SDK's linker script leaves only this much unused at address 0 */
#define NOWHERE UINT32_MAX

#define INLINE static inline __attribute__((always_inline, unused))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

INLINE bool window_holds(const Window *window, uint32_t address, uint32_t size)
{
    return (uint64_t)(address - window->address) + size <= window->size && !(address & window->alias_bit);
}

/* For an address in the test-and-set alias, the one in L1 that it stands for. Any other stays as it is. */
INLINE uint32_t unaliased(const Machine *machine, uint32_t address, uint32_t size)
{
    const Window *l1 = &machine->windows[L1_WINDOW];
    return window_holds(l1, address & ~l1->alias_bit, size) ? address & ~l1->alias_bit : address;
}

/* Returns the offset of `size` guest bytes in the machine's memory, or NOWHERE if they are not mapped.
 * Every shadow memory uses the same offsets. */
static inline uint32_t offset_of(const Machine *machine, uint32_t address, uint32_t size)
{
    for (const Window *window = machine->windows; window != machine->windows + 3; window++)
        if (window_holds(window, address, size))
            return window->offset + (address - window->address);
    return NOWHERE;
}

static inline uint32_t register_value(Machine *machine, int number)
{
    return machine->read_register ? machine->read_register(machine, number)
                                  : machine->cores[machine->core].registers[number];
}

static inline void gather_interests(Machine *machine)
{
    machine->interest = machine->stepwise_interest = 0;
    for (int n = 0; n < machine->observer_count; n++) {
        const Observer *observer = machine->observers[n];
        machine->interest |= observer->interest;
        machine->stepwise_interest |= observer->steps ? 0 : observer->interest;
    }
}

static inline void set_interest(Observer *observer, uint32_t traits)
{
    if (observer->interest != traits) {
        observer->interest = traits;
        gather_interests(observer->machine);
    }
}

static inline uint32_t slot_of(const Machine *machine, uint32_t pc)
{
    return (pc - machine->code_address) / 2;
}

static inline bool is_users(const Machine *machine, uint32_t pc)
{
    return pc - machine->code_address < machine->code_size &&
           !(machine->decoded[slot_of(machine, pc)].traits & TRAIT_RUNTIME);
}

/* A row of a transfer. The last one may be short, and after it the size is 0. */
typedef struct {
    uint32_t from, to, size;
} Row;

static inline Row row_at(const Transfer *transfer, uint32_t number)
{
    uint64_t done = (uint64_t)number * transfer->length,
             left = done < transfer->size ? transfer->size - done : 0;
    return (Row){transfer->source + number * transfer->source_stride,
                 transfer->target + number * transfer->target_stride,
                 left < transfer->length ? left : transfer->length};
}

static inline Loop changed_loop(Loop loop, int operation, uint32_t pc, uint32_t offset, uint32_t count)
{
    if (operation == OP_LOOP_SETUP)
        return (Loop){pc + 4, pc + offset, count};
    return (Loop){operation == OP_LOOP_START ? pc + offset : loop.start,
                  operation == OP_LOOP_END ? pc + offset : loop.end,
                  operation == OP_LOOP_COUNT ? count : loop.count};
}
