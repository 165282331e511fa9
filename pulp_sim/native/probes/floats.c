/* Records operands that are NaN, infinite or negative zero. The FPU's flags are not enough, because they
 * miss such values in the input data. */
#include "core/machine.h"
#include "probes/api.h"

static void classify(FloatProbe *probe, uint32_t pc, uint32_t bits, uint32_t infinity)
{
    uint32_t magnitude = bits & INT32_MAX;
    if (bits && !magnitude && !probe->negative_zero_at)
        probe->negative_zero_at = pc;
    uint32_t *first = magnitude > infinity ? &probe->nan_at : &probe->infinity_at;
    if (magnitude >= infinity) {
        *first = *first ? *first : pc;
        probe->met_special[slot_of(probe->observer.machine, pc)] = true;
    }
}

static void classify_lanes(FloatProbe *probe, uint32_t pc, uint32_t bits, int format)
{
    uint32_t infinity = (format & ~FORMAT_TWO_LANES) == FORMAT_HALF ? 0x7c000000 : 0x7f800000;
    classify(probe, pc, format == FORMAT_SINGLE ? bits : bits << 16, infinity);
    if (format & FORMAT_TWO_LANES)
        classify(probe, pc, bits & 0xffff0000, infinity);
}

static void step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t address)
{
    (void)address;
    FloatProbe *probe = (FloatProbe *)observer;
    Machine *machine = observer->machine;
    if (is_users(machine, pc) || !probe->user_pc[machine->core])
        probe->user_pc[machine->core] = pc;
    if (it->traits & TRAIT_SOFT_FLOAT && is_users(machine, machine->previous_pc)) {
        probe->soft_float_at = probe->soft_float_at ? probe->soft_float_at : machine->previous_pc;
        for (int high = REG_A0 + 1; high <= REG_A0 + 3; high += 2)
            classify(probe, machine->previous_pc, register_value(machine, high), 0x7ff00000);
    }
    const uint8_t operands[] = {it->rs1, it->rs2, it->rs3};
    for (int n = 0; n < 3; n++)
        if (it->floats & ROLE_RS1 << n)
            classify_lanes(probe, probe->user_pc[machine->core], register_value(machine, operands[n]),
                           it->float_format);
}

void float_probe_open(FloatProbe *probe)
{
    *probe =
        (FloatProbe){.observer = {.step = step, .interest = TRAIT_ANY, .machine = probe->observer.machine},
                     .met_special = probe->met_special};
}
