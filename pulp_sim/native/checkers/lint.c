/* Things that work, but slowly. */
#include "checkers/checkers.h"

void lint_alignment(Checkers *checkers, const Access *access)
{
    if (access->address & (access->size - 1))
        record(checkers, SAW_MISALIGNED, access, access->address);
}

void lint_soft_float(Checkers *checkers, int core, uint32_t pc)
{
    Machine *machine = machine_of(checkers);
    if (checkers->in_kernel && is_users(machine, machine->previous_pc))
        record(checkers, SAW_SOFT_FLOAT, &(Access){.core = core, .pc = pc}, pc);
}
