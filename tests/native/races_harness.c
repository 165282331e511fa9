/* Lets test_races.py drive the race checker without an emulator. Each access has a number, which stands in
 * for the address of its instruction, so that a report names the two accesses. */
#include "checkers/races.c"

#define MEMORY_SIZE 64
#define MAX_REPORTS 80 /* one access has at most 4 bytes, and each is compared with 20 earlier accesses */

typedef struct {
    uint32_t earlier, address, is_race;
} Report;

static uint8_t memory[MEMORY_SIZE];
static Machine machine = {.memory = memory};
static Checkers state = {.observer.machine = &machine};
static Clock mutex;
static int report_count;
Report reports[MAX_REPORTS];

uint32_t calls_user_pc(const Checkers *checkers, int core, uint32_t pc)
{
    (void)checkers, (void)core;
    return pc;
}

Place place_of(Machine *machine, int core)
{
    return (void)machine, core;
}

void record_breach(Checkers *checkers, int core, const Breach *breach, const Block *block, const Block *other)
{
    (void)checkers, (void)core, (void)breach, (void)block, (void)other;
}

void flags_see_race(Checkers *checkers, const Access *one, const Access *other, uint32_t offset)
{
    (void)checkers, (void)one, (void)other, (void)offset;
}

Sighting *record_pair(Checkers *checkers, int type, const Access *access, uint32_t address,
                      const Access *other)
{
    (void)checkers, (void)access;
    if (report_count < MAX_REPORTS)
        reports[report_count++] = (Report){other->pc / 2, address, type == SAW_RACE};
    return NULL;
}

/* Begins a run. As in the product, every run reuses the checker of the one before. */
void begin_run(bool every_read)
{
    if (!state.races && !races_open(&state, MEMORY_SIZE))
        abort();
    races_reset(&state);
    state.every_read = every_read;
}

/* Returns how many entries of `reports` the access filled. A store adds `change` to each of its bytes. */
int touch(int number, int core, int address, int size, int write, int change)
{
    Access access = {
        .core = core, .pc = 2 * number, .address = address, .size = size, .write = write, .offset = address};
    uint8_t value[4] = {0};
    for (int n = 0; n < size; n++)
        value[n] = memory[address + n] + change;
    report_count = 0;
    races_resume(state.races, core);
    bool may_pass = size == 4 && address % 4 == 0 && !state.every_read; /* as in shortcut.h */
    if (!may_pass || !races_pass_word(state.races, address / 4, number, write, !change))
        races_check(&state, &access, value);
    if (write)
        memcpy(memory + address, value, size);
    return report_count;
}

void barrier(uint32_t cores)
{
    races_meet(&state, cores);
}

void lock(int core)
{
    races_acquire(&state, core, mutex);
}

void unlock(int core)
{
    races_release(&state, core, mutex);
}
