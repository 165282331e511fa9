/* Data races, by vector clocks: two accesses to a byte race if one writes and nothing orders them. So the
 * order in which the cores happened to run does not matter. A store that changes nothing counts as a read,
 * unless its core has just read the old value: that is an update, and only the data made it harmless. */
#include "checkers/races.h"

#include "checkers/checkers.h"

static void join(Clock into, const Clock other)
{
    for (int core = 0; core < CORES; core++)
        into[core] = into[core] > other[core] ? into[core] : other[core];
}

void races_meet(Checkers *checkers, uint32_t cores)
{
    Clock *clocks = checkers->races->clocks, common = {0};
    for (int core = 0; core < CORES; core++)
        if (cores >> core & 1)
            join(common, clocks[core]);
    for (int core = 0; core < CORES; core++)
        if (cores >> core & 1) {
            memcpy(clocks[core], common, sizeof common);
            clocks[core][core]++;
        }
}

/* What a core has done before it releases a clock is ordered before what another does after acquiring it. */
void races_release(Checkers *checkers, int core, Clock clock)
{
    join(clock, checkers->races->clocks[core]);
    checkers->races->clocks[core][core]++;
}

void races_acquire(Checkers *checkers, int core, Clock clock)
{
    join(checkers->races->clocks[core], clock);
}

/* The SDK's allocator takes no lock, so two calls for one heap race unless something orders them. */
void races_call_heap(Checkers *checkers, int core, int level)
{
    const uint32_t *clock = checkers->races->clocks[core];
    HeapCall *last = &checkers->heap_calls[level];
    /* A cluster core may have asked the controller to allocate for it, which we cannot tell. */
    if (!(checkers->racing >> core & 1) || core == CONTROLLER)
        return;
    Place place = place_of(machine_of(checkers), core);
    if (UNORDERED(*last))
        record_breach(checkers, core,
                      &(Breach){RULE_ALLOCATOR_RACE, level, .place = place, .other_place = last->place}, NULL,
                      NULL);
    *last = (HeapCall){core, clock[core], place};
}

void races_forget(Checkers *checkers, uint32_t offset, uint32_t size)
{
    memset(checkers->races->cells + offset / 4, 0, (size + 3) / 4 * sizeof(Cell));
}

/* The clocks run on from run to run, which puts every old stamp in the past without clearing any. */
void races_reset(Checkers *checkers)
{
    struct Races *races = checkers->races;
    races_meet(checkers, (1u << CORES) - 1);
    memcpy(races->at_start, races->clocks[0], sizeof(Clock));
    races->at_start[0]--; /* core 0 has ticked since */
    races->split_count = races->crowd_count = 0;
    memset(checkers->heap_calls, 0, sizeof checkers->heap_calls);
    for (int core = 0; core < CORES; core++)
        if (races->clocks[core][core] > UINT32_MAX / 2) {
            memset(races->clocks, 0, sizeof races->clocks);
            races_forget(checkers, 0, races->words * 4);
            return races_reset(checkers);
        }
}

bool races_open(Checkers *checkers, uint32_t memory_size)
{
    struct Races *races = checkers->races = calloc(1, sizeof *races);
    return races && (races->cells = calloc(races->words = memory_size / 4, sizeof(Cell)));
}

void races_close(Checkers *checkers)
{
    if (checkers->races) {
        free(checkers->races->cells);
        free(checkers->races->splits);
        free(checkers->races->crowds);
    }
    free(checkers->races);
}

static Crowd *crowd_of(struct Races *races, const Cell *cell, uint32_t offset)
{
    uint32_t number = cell->more - 1;
    return number < races->crowd_count && races->crowds[number].offset == offset ? &races->crowds[number]
                                                                                 : NULL;
}

static Crowd *make_crowd(struct Races *races, Cell *cell, uint32_t offset, Crowd from)
{
    races->crowds = with_room(races->crowds, races->crowd_count, &races->crowd_capacity, sizeof(Crowd));
    from.offset = offset;
    races->crowds[races->crowd_count] = from;
    cell->more = ++races->crowd_count;
    return &races->crowds[races->crowd_count - 1];
}

OUT_OF_LINE Split *make_split(struct Races *races, uint32_t word)
{
    races->splits = with_room(races->splits, races->split_count, &races->split_capacity, sizeof(Split));
    Cell whole = races->cells[word];
    Split *split = &races->splits[races->split_count];
    *split = (Split){word, {whole, whole, whole, whole}};
    for (int n = 1; n < 4 && crowd_of(races, &whole, 4 * word); n++)
        make_crowd(races, &split->bytes[n], 4 * word + n, *crowd_of(races, &whole, 4 * word));
    races->cells[word].more = ++races->split_count;
    return split;
}

/* The cell for the access from byte `offset` on, and how many bytes it covers. */
INLINE Cell *cell_at(struct Races *races, uint32_t offset, uint32_t left, uint32_t *covered)
{
    Split *split = split_of(races, offset / 4);
    *covered = !split && offset % 4 == 0 && left >= 4 ? 4 : 1;
    if (*covered == 4)
        return &races->cells[offset / 4];
    return &(split ? split : make_split(races, offset / 4))->bytes[offset % 4];
}

static Access access_of(const Checkers *checkers, Stamp stamp)
{
    uint32_t pc = machine_of(checkers)->code_address + 2 * stamp.slot;
    return (Access){.core = stamp.core, .pc = pc, .write = stamp.write, .by_dma = stamp.by_dma};
}

static __attribute__((noinline)) void report(Checkers *checkers, int type, const Access *access, uint32_t at,
                                             Stamp other)
{
    Access earlier = access_of(checkers, other);
    if (type == SAW_RACE)
        flags_see_race(checkers, access, &earlier, access->offset + at);
    Sighting *sighting = record_pair(checkers, type, access, access->address + at, &earlier);
    if (sighting)
        sighting->before_wait = other.late;
}

static inline Stamp stamp_of(const Checkers *checkers, const Access *access)
{
    uint32_t slot = slot_of(machine_of(checkers), calls_user_pc(checkers, access->core, access->pc));
    return (Stamp){checkers->races->clocks[access->core][access->core],
                   access->core,
                   slot,
                   access->write,
                   access->by_dma,
                   false};
}

static __attribute__((noinline)) void join_crowd(Checkers *checkers, Cell *cell, uint32_t offset, Stamp read)
{
    Crowd *crowd = crowd_of(checkers->races, cell, offset);
    (crowd ? crowd : make_crowd(checkers->races, cell, offset, (Crowd){0}))->reads[read.core] = read;
}

static __attribute__((noinline)) void check_crowd(Checkers *checkers, const Access *access, uint32_t at,
                                                  Cell *cell)
{
    const uint32_t *clock = checkers->races->clocks[access->core];
    Crowd *crowd = crowd_of(checkers->races, cell, access->offset + at);
    for (int core = 0; crowd && core < CORES; crowd->reads[core++].time = 0)
        if (UNORDERED(crowd->reads[core]) && !crowd->reads[core].by_dma)
            report(checkers, SAW_RACE, access, at, crowd->reads[core]);
}

static inline __attribute__((always_inline)) void
check_cell(Checkers *checkers, const Access *access, Stamp now, uint32_t at, Cell *cell, bool unchanged)
{
    const uint32_t *clock = checkers->races->clocks[access->core], me = 1u << access->core;
    Stamp *reads = cell->reads;
    if (access->write && (!unchanged || is_update(cell, now, clock))) {
        const Stamp earlier[] = {cell->write, reads[0], reads[1]};
        for (int n = 0; n < 3; n++)
            if (UNORDERED(earlier[n]) && !(earlier[n].by_dma && cell->sharers & me))
                report(checkers, SAW_RACE, access, at, earlier[n]);
        if (checkers->every_read)
            check_crowd(checkers, access, at, cell);
        return keep_write(cell, now);
    }
    if (unchanged) {
        Stamp other = UNORDERED(cell->write) ? cell->write : reads[0];
        if (UNORDERED(other) && other.write)
            report(checkers, SAW_REPEATED_STORE, access, at, other);
        cell->sharers |= me;
    } else if (UNORDERED(cell->write) && !(cell->sharers & me)) {
        report(checkers, SAW_RACE, access, at, cell->write);
    }
    Stamp *replaced = &reads[UNORDERED(reads[0])];
    if (checkers->every_read && UNORDERED(*replaced))
        join_crowd(checkers, cell, access->offset + at, *replaced);
    keep_read(replaced, now);
}

static __attribute__((noinline)) bool check_cells(Checkers *checkers, const Access *access,
                                                  const uint8_t *incoming)
{
    bool unchanged =
        incoming && !memcmp(incoming, machine_of(checkers)->memory + access->offset, access->size);
    const Access copy = *access; /* no store to a cell can change this one */
    Stamp now = stamp_of(checkers, access);
    for (uint32_t at = 0, covered; at < copy.size; at += covered)
        check_cell(checkers, &copy, now, at,
                   cell_at(checkers->races, copy.offset + at, copy.size - at, &covered), unchanged);
    return unchanged;
}

__attribute__((always_inline)) bool races_check(Checkers *checkers, const Access *access,
                                                const uint8_t *incoming)
{
    incoming = access->write ? incoming : NULL;
    if (access->size != 4 || access->offset % 4 || split_of(checkers->races, access->offset / 4))
        return check_cells(checkers, access, incoming);
    bool unchanged = incoming && !memcmp(incoming, machine_of(checkers)->memory + access->offset, 4);
    check_cell(checkers, access, stamp_of(checkers, access), 0, &checkers->races->cells[access->offset / 4],
               unchanged);
    return unchanged;
}

/* For a store that cannot race, so that a wrong value can be traced to it. */
__attribute__((noinline)) void races_note_write(Checkers *checkers, const Access *access)
{
    for (uint32_t at = 0, covered; at < access->size; at += covered) {
        Cell *cell = cell_at(checkers->races, access->offset + at, access->size - at, &covered);
        keep_write(cell, stamp_of(checkers, access));
    }
}

/* A transfer goes on until it is waited for, so its accesses move to that moment, on the core that waits. */
void races_extend(Checkers *checkers, const Access *access, int issuer, bool late)
{
    const uint32_t offset = access->offset, size = access->size;
    const Stamp waited = {checkers->races->clocks[access->core][access->core],
                          access->core,
                          slot_of(machine_of(checkers), access->pc),
                          access->write,
                          true,
                          late};
    for (uint32_t at = 0, covered; at < size; at += covered) {
        Cell *cell = cell_at(checkers->races, offset + at, size - at, &covered);
        Stamp *stamps[] = {&cell->write, &cell->reads[0], &cell->reads[1]};
        /* One that began before the fork has left no stamp yet. */
        Stamp *own = waited.write ? stamps[0] : stamps[2], moved = waited;
        for (int n = 0; n < 3; n++)
            if (stamps[n]->by_dma && stamps[n]->core == issuer && stamps[n]->write == waited.write)
                own = stamps[n];
        moved.slot = own->by_dma ? own->slot : waited.slot;
        *own = moved;
    }
}

/* A core that waits for a transfer after another has may use its bytes too, and learns nothing else. */
void races_share(Checkers *checkers, const Access *access)
{
    for (uint32_t at = 0, covered; at < access->size; at += covered)
        cell_at(checkers->races, access->offset + at, access->size - at, &covered)->sharers |=
            1u << access->core;
}

/* The last store to a byte in this run, if a team made it or the byte is in an output. */
bool races_last_write(Checkers *checkers, uint32_t offset, Access *write)
{
    Split *split = split_of(checkers->races, offset / 4);
    Stamp stamp = (split ? &split->bytes[offset % 4] : &checkers->races->cells[offset / 4])->write;
    *write = access_of(checkers, stamp);
    return stamp.time > checkers->races->at_start[stamp.core];
}
