/* The checked accesses of code that is translated in haste. It calls these, which are compiled once and with
 * care, for what other code does in line with REACH and the move of the tags. */
#include "checkers/shortcut.h"
#include "engines/native/access.h"

/* Most calls have no need of the rest of an instruction, so they do not wait for it to be loaded. */
INLINE Instruction instruction_with(Operands operands)
{
    uint8_t data = operands >> 8;
    return (Instruction){.rs1 = (uint8_t)operands,
                         .rd = data,
                         .rs2 = data,
                         .rs3 = (uint8_t)(operands >> 16),
                         .post_increment = operands & POST_INCREMENT};
}

INLINE uint8_t *reach_plainly(Machine *machine, Core *core, Operands operands, uint32_t offset,
                              uint32_t width, bool write)
{
    const Instruction it = instruction_with(operands);
    move_tags(core->tags, &it, machine->tags.memory + offset, width, write);
    return machine->memory + offset;
}

INLINE uint8_t *reach_unsettled(Checkers *checkers, Core *core, uint32_t pc, uint32_t address,
                                Operands operands, uint32_t offset, bool write)
{
    Machine *machine = checkers->observer.machine;
    if (LIKELY(pass_word(checkers, slot_of(machine, pc), offset, write,
                         core->registers[instruction_with(operands).rs2])))
        return reach_plainly(machine, core, operands, offset, 4, write);
    return reach_slowly(machine, &checkers->observer, pc, address);
}

OUT_OF_LINE uint8_t *load_unsettled(Checkers *checkers, Core *core, uint32_t pc, uint32_t address,
                                    Operands operands, uint32_t offset)
{
    return reach_unsettled(checkers, core, pc, address, operands, offset, false);
}

OUT_OF_LINE uint8_t *store_unsettled(Checkers *checkers, Core *core, uint32_t pc, uint32_t address,
                                     Operands operands, uint32_t offset)
{
    return reach_unsettled(checkers, core, pc, address, operands, offset, true);
}

INLINE uint8_t *reach_checked(Checkers *checkers, Core *core, uint32_t pc, uint32_t address,
                              Operands operands, uint32_t width, bool write)
{
    Machine *machine = checkers->observer.machine;
    const Instruction it = instruction_with(operands);
    uint32_t offset = reach(machine, address, width, write);
    if (LIKELY(offset != NOWHERE && address % width == 0 &&
               is_within(machine->tags.bounds, tag_of_address(core->tags, &it), address, width))) {
        if (is_settled(checkers->settled, checkers->turn, offset, width, write))
            return reach_plainly(machine, core, operands, offset, width, write);
        if (width == 4 && operands & HAS_SHORTCUT)
            return (write ? store_unsettled : load_unsettled)(checkers, core, pc, address, operands, offset);
    }
    return reach_slowly(machine, &checkers->observer, pc, address);
}

#define DEFINE_REACH(name, width, write)                                                                     \
    static uint8_t *name(Observer *checkers, Core *core, uint32_t pc, uint32_t address, Operands operands)   \
    {                                                                                                        \
        return reach_checked((Checkers *)checkers, core, pc, address, operands, width, write);               \
    }

DEFINE_REACH(load_byte, 1, false)
DEFINE_REACH(load_half, 2, false)
DEFINE_REACH(load_word, 4, false)
DEFINE_REACH(store_byte, 1, true)
DEFINE_REACH(store_half, 2, true)
DEFINE_REACH(store_word, 4, true)

void install_reaches(Machine *machine)
{
    const Reach all[2][3] = {{load_byte, load_half, load_word}, {store_byte, store_half, store_word}};
    __builtin_memcpy(machine->reaches, all, sizeof all);
}
