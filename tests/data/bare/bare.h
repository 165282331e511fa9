/* A few lines of runtime over the registers that a binary of the SDK uses. */
#pragma once
#include <stdint.h>

#define L1 __attribute__((section(".data_l1")))
#define INLINE static inline __attribute__((always_inline))
#define AT(address) (*(volatile uint32_t *)(address))
#define CSR_WRITE(number, value) __asm__ volatile("csrw " #number ", %0" : : "r"(value) : "memory")
#define CSR_READ(number) ({ uint32_t value; __asm__ volatile("csrr %0, " #number : "=r"(value)); value; })

enum { EVENTS = 0x204000, DMA = 0x204400, INTERRUPTS = 0x1a109800, TO_L1 = 1 << 17, TWO_D = 1 << 19 };

typedef struct { char *next; } pool;
extern pool pos_pool;
extern volatile int interrupts;
extern int status;
void cluster_main(void);
void pos_print(const char *text);
void pos_await(int line);
void *pos_alloc(pool *from, int size);
void pos_free(pool *to, void *block, int size);

INLINE uint32_t sleep_on(uint32_t offset)
{
    uint32_t value;
    __asm__ volatile("p.elw %0, 0(%1)" : "=r"(value) : "r"(EVENTS + offset) : "memory");
    return value;
}

INLINE void poke(uint32_t address, uint32_t value)
{
    __asm__ volatile("sw %0, 0(%1)" : : "r"(value), "r"(address) : "memory");
}

INLINE int core(void) { return CSR_READ(mhartid) & 31; }
INLINE void barrier(void) { sleep_on(0x21c); }
INLINE void lock(void) { sleep_on(0xc0); }
INLINE void unlock(void) { poke(EVENTS + 0xc0, 0); }

INLINE void fork(void (*entry)(void *), void *arg)
{
    poke(EVENTS + 0x80, (uint32_t)entry);
    poke(EVENTS + 0x80, (uint32_t)arg);
    __asm__("" : "+r"(entry));
    entry(arg);
    barrier();
}

INLINE void await_event(int event)
{
    poke(EVENTS + 8, 1 << event);
    sleep_on(0x3c);
    poke(EVENTS + 4, 1 << event);
}

INLINE int dma_start(uint32_t command, void *local, void *external)
{
    int counter = AT(DMA);
    poke(DMA, command | 1 << 20);
    poke(DMA, (uint32_t)local);
    poke(DMA, (uint32_t)external);
    return counter;
}

INLINE void dma_wait(int counter)
{
    while (AT(DMA + 4) & 1 << counter)
        await_event(8);
    poke(DMA + 4, 1 << counter);
}
