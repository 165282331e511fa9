/* Loads of memory that was never written. Correct code makes such loads too, so each is only a suspicion.
 * Its value is followed through registers and copies; if it ever steers something, Python runs the program
 * again with other values in its place, and reports it if anything changes. The values of watched
 * loads are followed in the same way. */
#include <services.h>

#include "checkers/checkers.h"

typedef uint16_t Origin; /* one more than the number of the event that loaded the value; 0 if it is defined */

struct Taint {
    uint64_t live[CORES]; /* a bit for each register with an origin */
    Origin registers[CORES][64];
    Origin *words; /* of the COPIED bytes in each word of memory */
};

bool undefined_open(Checkers *checkers, uint32_t memory_size)
{
    checkers->taint = calloc(1, sizeof(struct Taint));
    return checkers->taint && (checkers->taint->words = calloc(memory_size / 4, sizeof(Origin)));
}

void undefined_close(Checkers *checkers)
{
    if (checkers->taint)
        free(checkers->taint->words);
    free(checkers->taint);
}

void undefined_reset(Checkers *checkers, int core)
{
    checkers->taint->live[core] = 0;
}

bool undefined_in_registers(const Checkers *checkers, int core)
{
    return checkers->taint->live[core];
}

static Origin origin_in(const Checkers *checkers, int core, int number)
{
    return checkers->taint->live[core] >> number & 1 ? checkers->taint->registers[core][number] : 0;
}

static void set_register(Checkers *checkers, int core, int number, Origin origin)
{
    struct Taint *taint = checkers->taint;
    taint->live[core] &= ~(1ull << number);
    if (origin && number) {
        taint->live[core] |= 1ull << number;
        taint->registers[core][number] = origin;
        set_interest(&checkers->observer, TRAIT_ANY); /* now arithmetic matters too */
    }
}

static void use(Checkers *checkers, Origin origin, uint32_t pc)
{
    if (origin && !checkers->events[origin - 1].used_at)
        checkers->events[origin - 1].used_at = pc;
}

void undefined_use_register(Checkers *checkers, int core, int number, uint32_t pc)
{
    Origin origin = origin_in(checkers, core, number);
    if (origin)
        use(checkers, origin, calls_user_pc(checkers, core, pc));
}

static void use_memory(Checkers *checkers, uint32_t offset, uint32_t size, uint32_t pc)
{
    for (uint32_t at = offset; at < offset + size; at++)
        if (checkers->shadow[at] & COPIED)
            use(checkers, checkers->taint->words[at / 4], pc);
}

void undefined_use_memory(Checkers *checkers, uint32_t offset, uint32_t size)
{
    use_memory(checkers, offset, size, NOWHERE);
}

static bool is_filled(const Fill *fill, uint32_t place)
{
    bool listed = false;
    for (int n = 0; n < fill->place_count; n++)
        listed |= fill->places[n] == place;
    return fill->active && listed != fill->all_but;
}

/* Records a read of UNDEFINED bytes and, in a run that tests them, puts the fill there before it happens. */
static Origin suspect(Checkers *checkers, const Access *access)
{
    Event *event = record(checkers, EVENT_UNDEFINED, access, first_byte(checkers, access, UNDEFINED, true));
    if (!event)
        return 0;
    if (event->count == 1)
        event->filled = is_filled(&checkers->fill, event->place);
    /* A narrow load gets the low bytes wherever it is, so that a fill of 1 reads as 1. */
    uint32_t first = access->by_dma ? 0 : access->offset;
    for (uint32_t at = access->offset; event->filled && at < access->offset + access->size; at++)
        if (checkers->shadow[at] & UNDEFINED)
            machine_of(checkers)->memory[at] = checkers->fill.value >> (at - first) % 4 * 8;
    return event - checkers->events + 1;
}

static void set_bytes(Checkers *checkers, uint32_t offset, uint32_t size, Origin origin)
{
    if (origin)
        unsettle(checkers, offset, size);
    uint8_t *shadow = checkers->shadow + offset;
    for (uint32_t n = 0; n < size; n++)
        shadow[n] = (shadow[n] & ~(UNDEFINED | COPIED)) | (origin ? COPIED : 0);
    for (uint32_t at = offset; origin && at < offset + size; at++)
        checkers->taint->words[at / 4] = origin;
}

__attribute__((always_inline)) void undefined_define(Checkers *checkers, uint32_t offset, uint32_t size)
{
    set_bytes(checkers, offset, size, 0);
}

static bool is_watched(const Checkers *checkers, Origin origin)
{
    return origin && checkers->events[origin - 1].type == EVENT_WATCHED;
}

static Origin watch(Checkers *checkers, const Access *access)
{
    for (const Watch *each = checkers->watches; each != checkers->watches + checkers->watch_count; each++)
        if (each->pc == access->pc && each->cores >> access->core & 1) {
            Event *event = record(checkers, EVENT_WATCHED, access, access->address);
            return event ? event - checkers->events + 1 : 0;
        }
    return 0;
}

/* A register follows one origin, so a watched load that gives way to another has to count as used. */
static Origin merge(Checkers *checkers, Origin kept, Origin other, uint32_t pc)
{
    if (kept && other != kept && is_watched(checkers, other))
        use(checkers, other, pc);
    return kept ? kept : other;
}

__attribute__((noinline)) void undefined_access(Checkers *checkers, const Access *access, Marks marks,
                                                const Instruction *it)
{
    Origin origin = origin_in(checkers, access->core, it->rs2);
    if (access->write) {
        if (is_watched(checkers, origin) && it->rs1 != REG_SP) /* anything but a spill */
            use(checkers, origin, access->pc);
        return set_bytes(checkers, access->offset, access->size, origin);
    }
    if (marks.any & UNDEFINED) {
        origin = suspect(checkers, access);
    } else if (marks.any & COPIED) {
        uint32_t first = first_byte(checkers, access, COPIED, true) - access->address;
        origin = checkers->taint->words[(access->offset + first) / 4];
    }
    set_register(checkers, access->core, it->rd,
                 merge(checkers, watch(checkers, access), origin, access->pc));
}

static void compare(Checkers *checkers, int core, int number, int rival, int32_t immediate)
{
    Origin origin = origin_in(checkers, core, number);
    if (!origin)
        return;
    checkers->compared += register_value(machine_of(checkers), number);
    if (!checkers->events[origin - 1].rival && !origin_in(checkers, core, rival))
        checkers->events[origin - 1].rival = register_value(machine_of(checkers), rival) + immediate;
}

/* The other registers may hold anything. */
static int argument_count(uint32_t service, int core)
{
    static const uint8_t counts[] = {
        [PULP_SIM_EXIT] = 1,       [PULP_SIM_RESERVE_STACKS] = 3, [PULP_SIM_FORK] = 3,
        [PULP_SIM_ALLOCATE] = 2,   [PULP_SIM_FREE] = 4,           [PULP_SIM_BLOCK_SIZE] = 1,
        [PULP_SIM_DMA_START] = 7,  [PULP_SIM_DMA_WAIT] = 2,       [PULP_SIM_PERF_READ] = 1,
        [PULP_SIM_WRITE] = 2,      [PULP_SIM_PRINT] = 2,          [PULP_SIM_FORMAT] = 4,
        [PULP_SIM_ABORT] = 1,      [PULP_SIM_MARK] = 3,           [PULP_SIM_UNMARK] = 1,
        [PULP_SIM_QUEUE_TASK] = 7, [PULP_SIM_PUSH_EVENT] = 1,     [PULP_SIM_NEXT_EVENT] = 1,
        [PULP_SIM_PERF_CONF] = 1,
    };
    if (service == PULP_SIM_RETURN)
        return core == CONTROLLER; /* the exit status */
    return service < sizeof counts ? counts[service] : 0;
}

void undefined_step(Checkers *checkers, int core, uint32_t pc, const Instruction *it)
{
    bool to_integer = it->operation == OP_FLOAT && !(it->floats & ROLE_RD);
    if (it->operation == OP_BRANCH || it->operation == OP_FLOAT_COMPARE || to_integer) {
        compare(checkers, core, it->rs1, it->rs2, it->imm2);
        compare(checkers, core, it->rs2, it->rs1, 0);
    }
    switch (it->operation) {
    case OP_BRANCH:
        undefined_use_register(checkers, core, it->rs2, pc);
        __attribute__((fallthrough));
    case OP_JUMP_REGISTER:
    case OP_LOAD:
    case OP_STORE:
    case OP_LOOP_COUNT:
    case OP_LOOP_SETUP:
        undefined_use_register(checkers, core, it->rs1, pc);
        undefined_use_register(checkers, core, it->rs3, pc);
        return set_register(checkers, core, it->rd, 0);
    case OP_ECALL:
        for (int n = argument_count(register_value(machine_of(checkers), REG_A7), core); n--;)
            undefined_use_register(checkers, core, REG_A0 + n, pc);
        return;
    }
    Origin origin =
        merge(checkers, origin_in(checkers, core, it->rs1), origin_in(checkers, core, it->rs2), pc);
    set_register(checkers, core, it->rd, merge(checkers, origin, origin_in(checkers, core, it->rs3), pc));
}

/* What a service reads is used at once, and what it writes is defined. */
void undefined_consume(Checkers *checkers, const Access *access, Marks marks)
{
    uint32_t pc = calls_user_pc(checkers, access->core, access->pc);
    if (access->write)
        return set_bytes(checkers, access->offset, access->size, 0);
    if (marks.any & UNDEFINED)
        use(checkers, suspect(checkers, access), pc);
    if (marks.any & COPIED)
        use_memory(checkers, access->offset, access->size, pc);
}

void undefined_copy(Checkers *checkers, const Access *from, const Access *to, Marks marks)
{
    if (!(marks.any & (UNDEFINED | COPIED)))
        return set_bytes(checkers, to->offset, to->size, 0);
    Origin here = marks.any & UNDEFINED ? suspect(checkers, from) : 0;
    for (uint32_t n = 0; n < to->size; n++) {
        uint8_t state = checkers->shadow[from->offset + n];
        Origin earlier = state & COPIED ? checkers->taint->words[(from->offset + n) / 4] : 0;
        set_bytes(checkers, to->offset + n, 1, state & UNDEFINED ? here : earlier);
    }
}
