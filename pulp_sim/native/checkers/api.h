/* The checkers, as Python sees them. cffi reads this file. */
#pragma once

#include "engines/api.h"

#define CHAIN_DEPTH 24
#define MAX_EVENTS 4096
#define MAX_MARKED 16384

/* What is known about each byte of the guest. A red zone has none of these. */
enum Shadow {
    READABLE = 1,
    WRITABLE = 2,
    UNDEFINED = 4, /* never written */
    COPIED = 8,    /* written with something that came from an UNDEFINED byte */
    DMA_SOURCE = 16,
    DMA_TARGET = 32,
    OUTPUT = 64, /* its last store is recorded even while no team runs */
    LOCK = 128,  /* it has been loaded through the test-and-set alias */
};

enum EventType {
    EVENT_BOUNDS,
    EVENT_RACE,
    EVENT_DMA,
    EVENT_STACK,
    EVENT_MARKED, /* an access outside the marked buffer that its pointer came from */
    EVENT_WALK,   /* a pointer has left the static at the address of `other` */
    EVENT_LOOP,   /* its address is the end of the loop */
    /* The rest may prove harmless, and give way when the table fills up. */
    EVENT_UNDEFINED,
    EVENT_WATCHED,
    EVENT_REPEATED_STORE,
    EVENT_MISALIGNED,
    EVENT_SOFT_FLOAT,
    EVENT_LARGE_STACK,
};

enum LoopRule { LOOP_IS_SOUND, LOOP_TOO_SHORT, LOOP_COUNT_OF_ZERO, LOOP_ENDS_IN_JUMP, LOOP_ENDS_AFTER_CALL };

/* A hardware loop that breaks a rule, if the core goes on to its end. */
typedef struct {
    enum LoopRule rule;
    uint32_t set_at;
} Suspect;

typedef struct {
    uint32_t pc, sp, cfa; /* the frame's memory lies between the last two */
} CallFrame;

typedef struct {
    int depth;
    CallFrame frames[CHAIN_DEPTH]; /* the user's, innermost first */
} Chain;

typedef struct {
    int core;
    uint32_t pc, address, size;
    bool write, by_dma;
    uint32_t offset; /* in the machine's memory and its shadows */
} Access;

/* The first time that something happened at one instruction, and how often it has since. */
typedef struct {
    int type;
    uint32_t place, caller;
    uint64_t count;
    uint32_t cores, other_cores; /* a bit for each that took part */
    Access access;
    uint32_t address; /* the first byte at fault */
    Chain chain;
    Access other;     /* of a race */
    bool before_wait; /* the other access is a DMA transfer that was known to have begun */
    uint32_t used_at; /* of an undefined value: where it first steered something, or 0 */
    uint32_t rival;   /* what a branch compared that value with */
    bool filled;
    int buffer; /* of EVENT_MARKED */
    int rule;   /* of EVENT_LOOP */
} Event;

/* For a run that tests whether undefined values matter: what they read as, and at which places. */
typedef struct {
    bool active, all_but;
    uint32_t value;
    int place_count;
    const uint32_t *places;
} Fill;

/* For a run that tests whether a racing load was only hoisted by the optimiser, and its value dropped. */
typedef struct {
    uint32_t pc, cores;
} Watch;

typedef struct {
    uint32_t floor, low, high; /* a core may overflow from `low` down to `floor` and go on */
    uint32_t advised;          /* where it would end on the chip, if it is larger here */
    bool is_left;              /* sp is not in it at the moment */
    uint32_t sp;
    uint32_t peak; /* the most bytes that the core has used in this run */
} Stack;

typedef struct {
    uint32_t address, size;
} Extent;

/* What is known of a register that holds a moving pointer. */
typedef struct {
    const Extent *object;
    uint32_t pc; /* of its last access, or 0 */
    bool loops;
} Walk;

/* A buffer that the program has marked inside an arena. Its tag, modulo MAX_MARKED, is its index. */
typedef struct {
    uint64_t tag;
    uint32_t address, size;
    bool live;
} Marked;

typedef struct {
    Observer observer;
    uint8_t *shadow;
    uint32_t *settled, words, turn; /* see settled.h */
    uint32_t recorded;              /* counts every event */
    uint32_t started;               /* a bit for each core that has run */
    uint32_t racing;                /* a bit for each core whose accesses may race */
    bool parallel;                  /* the running core is one of those */
    bool in_kernel, has_shortcut;
    bool every_read;         /* keep each core's read of a byte, not only two */
    uint32_t stray_reach[2]; /* in L1 and L2: the end of the highest access outside every object */
    bool has_marks;
    Marked *marked;
    struct Tags *tags;
    Fill fill;
    int watch_count;
    const Watch *watches;
    uint64_t compared;  /* a digest of the undefined values that were compared */
    int64_t walk_steps; /* how many more instructions walks.c follows */
    int static_count;
    const Extent *statics; /* sorted */
    Walk walks[CORES][REGISTERS];
    Stack stacks[CORES];
    Suspect suspects[CORES][2];
    uint32_t lock_count, lock_capacity;
    struct Lock *locks;
    bool has_new_turn; /* it began in the middle of the engine's */
    int event_count;
    Event *events;
    uint16_t *event_index;
    struct Calls *calls;
    struct Races *races;
    struct Taint *taint;
    uint16_t *dma_readers; /* for each byte, the transfers under way that read it */
} Checkers;

bool checkers_open(Checkers *checkers, uint32_t memory_size);
void checkers_close(Checkers *checkers);
void checkers_reset(Checkers *checkers);
void checkers_admit(Checkers *checkers, uint32_t offset, uint32_t size, uint32_t before, uint32_t slack,
                    uint32_t after, int marks);
void checkers_service_access(Checkers *checkers, int core, uint32_t address, uint32_t size, bool write);
void checkers_dma_begin(Checkers *checkers, const Transfer *transfer);
void checkers_dma_end(Checkers *checkers, const Transfer *transfer, int waiter, bool late);
void checkers_dma_wait_again(Checkers *checkers, const Transfer *transfer, int waiter);

bool arena_open(Checkers *checkers, uint32_t memory_size);
void arena_tag_result(Checkers *checkers, int core, uint64_t tag);
void arena_pass_argument(Checkers *checkers, int parent, int argument, int core);
void arena_check_argument(Checkers *checkers, int core, int argument, uint32_t address, uint32_t size,
                          bool write);
void calls_chain(const Checkers *checkers, int core, uint32_t pc, Chain *chain);
void races_meet(Checkers *checkers, uint32_t cores);
void races_release(Checkers *checkers, int core, uint32_t clock[CORES]);
void races_acquire(Checkers *checkers, int core, uint32_t clock[CORES]);
uint32_t races_time(const Checkers *checkers, int core, int other);
bool races_last_write(Checkers *checkers, uint32_t offset, Access *write);
void undefined_use_memory(Checkers *checkers, uint32_t offset, uint32_t size);
void undefined_use_register(Checkers *checkers, int core, int number, uint32_t pc);
