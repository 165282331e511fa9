/* Hands each instruction, and each access that the host makes for a core, to the checkers that care. */
#include "checkers/checkers.h"

static inline Marks marks_of(const Checkers *checkers, const Access *access)
{
    const uint8_t *bytes = checkers->shadow + access->offset;
    uint32_t word;
    if (access->size == 4 && (memcpy(&word, bytes, 4), word == bytes[0] * 0x01010101u))
        return (Marks){bytes[0], bytes[0]};
    Marks marks = {0, 0xff};
    for (uint32_t n = 0; n < access->size; n++) {
        marks.any |= bytes[n];
        marks.all &= bytes[n];
    }
    return marks;
}

static void begin_turn(Checkers *checkers)
{
    if (!(checkers->turn += NEXT_TURN)) {
        unsettle(checkers, 0, 4 * checkers->words);
        checkers->turn = NEXT_TURN;
    }
    races_resume(checkers->races, machine_of(checkers)->core);
}

/* What was settled under the lock is not settled after it. Translated code keeps the number of the turn, and
 * asking to see the next instruction makes it return. */
OUT_OF_LINE void unlock(Checkers *checkers, const Access *access)
{
    locks_release(checkers, access);
    begin_turn(checkers);
    checkers->has_new_turn = true;
    set_interest(&checkers->observer, TRAIT_ANY);
}

/* One fault is reported once: an access that is out of bounds is no race as well. Returns whether it is a
 * store that the race checker takes for a read, since it changes nothing. */
INLINE bool check_place(Checkers *checkers, const Access *access, Marks marks, const uint8_t *incoming)
{
    if (!bounds_check(checkers, access, marks) || !dma_check(checkers, access, marks))
        return false;
    if (checkers->parallel && marks.any & WRITABLE && !(marks.all & LOCK))
        return races_check(checkers, access, marks.any & UNDEFINED ? NULL : incoming);
    if (access->write && marks.any & OUTPUT)
        races_note_write(checkers, access);
    return false;
}

OUT_OF_LINE void check_access(Checkers *checkers, const Instruction *it, const Access *access, bool tainted)
{
    if (it->traits & TRAIT_ALLOCATOR)
        return;
    Marks marks = marks_of(checkers, access);
    uint32_t recorded = checkers->recorded;
    uint32_t value = access->write && checkers->parallel ? register_value(machine_of(checkers), it->rs2) : 0;
    bool unchanged = check_place(checkers, access, marks, (const uint8_t *)&value);
    lint_alignment(checkers, access);
    bool follows_value =
        tainted || checkers->watch_count || (!access->write && marks.any & (UNDEFINED | COPIED));
    if (follows_value)
        undefined_access(checkers, access, marks, it);
    else if (marks.any & (UNDEFINED | COPIED))
        undefined_define(checkers, access->offset, access->size);
    if (marks.any & LOCK && access->write)
        unlock(checkers, access);
    else if (!follows_value && !unchanged && checkers->recorded == recorded)
        settle(checkers, access->offset, access->size, access->write, marks.any & OUTPUT);
}

/* `access` has the address in L1. A load is also a store of all ones. */
OUT_OF_LINE void check_alias(Checkers *checkers, const Instruction *it, Access access, bool tainted)
{
    check_access(checkers, it, &access, tainted);
    Marks marks = marks_of(checkers, &access);
    if (access.write || !(marks.all & READABLE))
        return;
    access.write = true;
    if (bounds_check(checkers, &access, marks)) {
        undefined_define(checkers, access.offset, access.size);
        locks_test_and_set(checkers, &access);
    }
}

INLINE void step_access(Checkers *checkers, uint32_t pc, const Instruction *it, uint32_t address,
                        uint32_t size, bool write, bool tainted)
{
    Machine *machine = machine_of(checkers);
    uint32_t offset = offset_of(machine, address, size);
    if (UNLIKELY(offset == NOWHERE) && unaliased(machine, address, size) != address) {
        address = unaliased(machine, address, size);
        offset = offset_of(machine, address, size);
        return check_alias(checkers, it, (Access){machine->core, pc, address, size, write, false, offset},
                           tainted);
    }
    uint32_t null_size = machine->is_sdk ? SDK_NULL_SIZE : machine->windows[NULL_WINDOW].size;
    if (offset == NOWHERE || (write && address < null_size)) { /* the machine stops the core */
        if (tainted && write)
            undefined_use_register(checkers, machine->core, it->rs2, pc);
        return;
    }
    if (!tainted && address % size == 0) {
        if (is_settled(checkers->settled, checkers->turn, offset, size, write))
            return;
        uint32_t slot = slot_of(machine, calls_user_pc(checkers, machine->core, pc));
        if (size == 4 &&
            pass_word(checkers, slot, offset, write, write ? register_value(machine, it->rs2) : 0))
            return;
    }
    check_access(checkers, it, &(Access){machine->core, pc, address, size, write, false, offset}, tainted);
}

static void choose_interest(Checkers *checkers)
{
    int core = machine_of(checkers)->core;
    bool follows = checkers->has_new_turn || checkers->has_marks || checkers->walk_steps > 0 ||
                   undefined_in_registers(checkers, core) || checkers->suspects[core][0].rule ||
                   checkers->suspects[core][1].rule;
    checkers->has_new_turn = false;
    set_interest(&checkers->observer, follows ? TRAIT_ANY : USUAL_INTEREST);
}

OUT_OF_LINE void step_rarely(Checkers *checkers, uint32_t pc, const Instruction *it, uint32_t address)
{
    int core = machine_of(checkers)->core;
    if (it->traits & TRAIT_NEW_SP)
        stack_check(checkers, core);
    if (it->traits & TRAIT_SOFT_FLOAT)
        lint_soft_float(checkers, core, pc);
    if (it->traits & (TRAIT_LOOP_SETTING | TRAIT_LOOP_END))
        loops_step(checkers, core, pc, it);
    if (undefined_in_registers(checkers, core))
        undefined_step(checkers, core, pc, it);
    if (it->traits & TRAIT_JUMP)
        calls_jump(checkers, core, pc, it);
    if (checkers->walk_steps > 0)
        walks_step(checkers, core, pc, it, unaliased(machine_of(checkers), address, it->width));
    if (checkers->has_marks)
        arena_step(checkers, core, pc, it, unaliased(machine_of(checkers), address, it->width));
    if (it->width)
        step_access(checkers, pc, it, address, it->width, it->operation == OP_STORE,
                    undefined_in_registers(checkers, core));
    choose_interest(checkers);
}

/* Nearly every step is one of these two, and with the size and direction known most tests fold away. */
OUT_OF_LINE void load_word(Checkers *checkers, uint32_t pc, const Instruction *it, uint32_t address)
{
    step_access(checkers, pc, it, address, 4, false, false);
}

OUT_OF_LINE void store_word(Checkers *checkers, uint32_t pc, const Instruction *it, uint32_t address)
{
    step_access(checkers, pc, it, address, 4, true, false);
}

static void step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t address)
{
    Checkers *checkers = (Checkers *)observer;
    if (it->width != 4 || it->traits & (USUAL_INTEREST & ~TRAIT_ACCESS) || observer->interest & TRAIT_ANY)
        step_rarely(checkers, pc, it, address);
    else if (it->operation == OP_STORE)
        store_word(checkers, pc, it, address);
    else
        load_word(checkers, pc, it, address);
}

static void resume(Observer *observer)
{
    Checkers *checkers = (Checkers *)observer;
    begin_turn(checkers);
    checkers->has_shortcut = !checkers->every_read && !checkers->watch_count;
    checkers->parallel = checkers->racing >> observer->machine->core & 1;
    choose_interest(checkers);
}

static void start(Observer *observer, int core, int parent)
{
    Checkers *checkers = (Checkers *)observer;
    Stack *stack = &checkers->stacks[core];
    stack->sp = observer->machine->cores[core].registers[REG_SP];
    stack->is_left = !stack->sp;
    uint32_t used = stack->is_left ? 0 : stack->high - stack->sp;
    if (!(checkers->started >> core & 1) || used > stack->peak)
        stack->peak = used;
    checkers->started |= 1u << core;
    memset(checkers->suspects[core], 0, sizeof checkers->suspects[core]);
    if (checkers->walk_steps > 0)
        memset(checkers->walks[core], 0, sizeof checkers->walks[core]);
    calls_start(checkers, core, parent, stack->sp);
    if (checkers->has_marks)
        arena_start(checkers, core);
    undefined_reset(checkers, core);
}

static Access host_access(Checkers *checkers, int core, uint32_t address, uint32_t size, bool write,
                          bool by_dma)
{
    Machine *machine = machine_of(checkers);
    checkers->parallel = checkers->racing >> core & 1; /* another core may have run since this one asked */
    return (Access){core,   machine->cores[core].pc,          address, size, write,
                    by_dma, offset_of(machine, address, size)};
}

void checkers_service_access(Checkers *checkers, int core, uint32_t address, uint32_t size, bool write)
{
    Access access = host_access(checkers, core, address, size, write, false);
    Marks marks = marks_of(checkers, &access);
    check_place(checkers, &access, marks, NULL);
    undefined_consume(checkers, &access, marks);
}

static Access row_of(Checkers *checkers, const Transfer *transfer, int core, uint32_t number, bool write)
{
    Row row = row_at(transfer, number);
    return host_access(checkers, core, write ? row.to : row.from, row.size, write, true);
}

void checkers_dma_begin(Checkers *checkers, const Transfer *transfer)
{
    for (uint32_t row = 0; row * transfer->length < transfer->size; row++) {
        Access source = row_of(checkers, transfer, transfer->core, row, false);
        Access target = row_of(checkers, transfer, transfer->core, row, true);
        Marks marks = marks_of(checkers, &source);
        check_place(checkers, &source, marks, NULL);
        dma_claim(checkers, &source);
        check_place(checkers, &target, marks_of(checkers, &target),
                    machine_of(checkers)->memory + source.offset);
        dma_claim(checkers, &target);
        undefined_copy(checkers, &source, &target, marks);
    }
}

void checkers_dma_end(Checkers *checkers, const Transfer *transfer, int waiter, bool late)
{
    for (uint32_t row = 0; row * transfer->length < transfer->size; row++)
        for (int write = 0; write < 2; write++) {
            Access access = row_of(checkers, transfer, waiter, row, write);
            dma_release(checkers, &access);
            if (checkers->parallel)
                races_extend(checkers, &access, transfer->core, late);
        }
}

void checkers_dma_wait_again(Checkers *checkers, const Transfer *transfer, int waiter)
{
    for (uint32_t row = 0; row * transfer->length < transfer->size; row++)
        for (int write = 0; write < 2; write++) {
            Access access = row_of(checkers, transfer, waiter, row, write);
            races_share(checkers, &access);
        }
}

/* A new block between its red zones. The last `slack` bytes of the zone before it may be used too. */
void checkers_admit(Checkers *checkers, uint32_t offset, uint32_t size, uint32_t before, uint32_t slack,
                    uint32_t after, int marks)
{
    uint8_t *shadow = checkers->shadow + offset;
    memset(shadow - before, 0, before - slack);
    memset(shadow - slack, marks, slack + size);
    memset(shadow + size, 0, after);
    if (checkers->parallel) /* another core may just have freed this place */
        races_forget(checkers, offset, size);
}

void checkers_reset(Checkers *checkers)
{
    checkers->started = checkers->racing = checkers->walk_steps = checkers->lock_count = 0;
    checkers->parallel = checkers->in_kernel = checkers->has_marks = false;
    checkers->compared = checkers->stray_reach[0] = checkers->stray_reach[1] = 0;
    events_reset(checkers);
    races_reset(checkers);
    for (int core = 0; core < CORES; core++)
        undefined_reset(checkers, core);
}

bool checkers_open(Checkers *checkers, uint32_t memory_size)
{
    checkers->observer =
        (Observer){.step = step, .start = start, .resume = resume, .interest = USUAL_INTEREST};
    checkers->settled = calloc(checkers->words = memory_size / 4, sizeof *checkers->settled);
    checkers->dma_readers = calloc(memory_size, sizeof *checkers->dma_readers);
    return checkers->settled && checkers->dma_readers && events_open(checkers) && calls_open(checkers) &&
           races_open(checkers, memory_size) && undefined_open(checkers, memory_size);
}

void checkers_close(Checkers *checkers)
{
    races_close(checkers);
    arena_close(checkers);
    undefined_close(checkers);
    free(checkers->settled);
    free(checkers->locks);
    free(checkers->calls);
    free(checkers->events);
    free(checkers->event_index);
    free(checkers->dma_readers);
}
