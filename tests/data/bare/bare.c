#include "bare.h"

extern char _start[], pos_on_interrupt[], __l1_heap_start[];
volatile int interrupts;
int status;
pool pos_pool;
L1 __attribute__((aligned(16))) static char stacks[1024 + 7 * 512];
struct { void *entry, *arg, *stacks; int size; } pos_task = {0, 0, stacks, 1024};

__attribute__((noinline)) void *pos_alloc(pool *from, int size)
{
    return (from->next += (size + 7) & ~7) - ((size + 7) & ~7);
}

__attribute__((noinline)) void pos_free(pool *to, void *block, int size)
{
    *(void **)block = to + size; /* an allocator keeps its lists in free memory */
}

void pos_print(const char *text)
{
    while (*text)
        poke(0x1a10f000 + 8 * core(), *text++);
}

/* Writes a jump into the vector, and sleeps until its interrupt has come. */
void pos_await(int line)
{
    uint32_t vector = 0x1c008000 + 4 * line, far = (uint32_t)pos_on_interrupt - vector;
    poke(vector, 0x6f | (far & 0x7fe) << 20 | (far & 0x800) << 9 | (far & 0xff000));
    CSR_WRITE(mtvec, 0x1c008001);
    poke(INTERRUPTS + 4, 1 << line);
    for (int before = interrupts; interrupts == before;)
        __asm__ volatile("wfi; csrsi mstatus, 8; csrci mstatus, 8" : : : "memory");
}

__attribute__((weak)) void controller_main(void) {}

void pos_controller(void)
{
    controller_main();
    pos_pool.next = __l1_heap_start;
    for (int n = 0; n < 8; n++)
        poke(0x10200040 + 4 * n, (uint32_t)_start);
    poke(0x10200008, 0xff);
    pos_await(1);
    poke(0x1a1040a0, status | 1u << 31);
}

void pos_master(void)
{
    cluster_main();
    poke(INTERRUPTS + 0x10, 1 << 1);
    await_event(1);
}
