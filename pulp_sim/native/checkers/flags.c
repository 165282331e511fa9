/* Flags that one core raises and another polls. L1 has no cache and the cores are in order, so what a core
 * did before it stored to a flag comes before what another does after polling it.
 *
 * A store does not show that it raises a flag. So a run only lists the bytes on which a polling load races,
 * and Python runs the program again. Those bytes are then locks, on which only the polling does not race. */
#include "checkers/checkers.h"

#define MOST_FLAGS 4096

static const Instruction *poll_at(const Checkers *checkers, const Access *access)
{
    const Machine *machine = machine_of(checkers);
    bool is_poll = !access->write && !access->by_dma && polls_at(machine, access->pc);
    return is_poll ? &machine->decoded[slot_of(machine, access->pc)] : NULL;
}

bool flags_is_poll(const Checkers *checkers, const Access *access)
{
    return poll_at(checkers, access);
}

/* Two accesses race on the byte at this offset. */
void flags_see_race(Checkers *checkers, const Access *one, const Access *other, uint32_t offset)
{
    const Instruction *load = poll_at(checkers, one->write ? other : one);
    if (!load || !load->width || checkers->flags.count == MOST_FLAGS)
        return;
    offset -= offset % load->width;
    for (uint32_t n = checkers->flags.count; n--;)
        if (checkers->flags.items[n].offset == offset)
            return;
    *APPEND(&checkers->flags) = (Flag){offset, load->width};
}

/* Call it whenever cores begin to run side by side. Only the flags of earlier runs count. */
void flags_make_locks(Checkers *checkers)
{
    for (uint32_t n = 0; n < checkers->known_flags; n++)
        if (checkers->shadow[checkers->flags.items[n].offset] & WRITABLE)
            locks_add_flag(checkers, checkers->flags.items[n]);
}
