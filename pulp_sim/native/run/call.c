/* Puts the arguments of a call into the memory, and starts the cores on its function. */
#include "run/run.h"

#define STACK_ALIGNMENT 16

static bool place_data(Cluster *cluster, Layout *layout, uint8_t *bytes, uint32_t first_label)
{
    Machine *machine = cluster->machine;
    Datum *data = (Datum *)layout->table;
    const Relocation *relocations = (const Relocation *)(data + layout->datum_count);
    for (uint32_t n = 0; n < layout->datum_count; n++) {
        Block block = {.use = data[n].use, .label = first_label + n, .size = data[n].size};
        if (!heap_place(cluster, &machine->levels[data[n].level], &block, data[n].alignment, true,
                        data[n].content != NO_CONTENT))
            return end_run(machine, (Ending){END_TOO_MANY_BLOCKS, .given = data[n].level}), false;
        data[n].address = block.address;
    }
    for (uint32_t n = 0; n < layout->relocation_count; n++)
        memcpy(bytes + relocations[n].offset, &data[relocations[n].datum].address, sizeof(uint32_t));
    for (const Datum *datum = data; datum != data + layout->datum_count; datum++)
        if (datum->content != NO_CONTENT)
            memcpy(machine->memory + offset_in(&machine->levels[datum->level], datum->address),
                   bytes + datum->content, datum->size);
    return true;
}

static void start_core(Machine *machine, int core, const Layout *layout, const uint8_t *bytes)
{
    const uint32_t word = sizeof(uint32_t), count = layout->word_count;
    const uint8_t *words = bytes + word * (ARGUMENT_REGISTERS + core * count);
    uint32_t in_registers = count < ARGUMENT_REGISTERS ? count : ARGUMENT_REGISTERS;
    uint32_t on_stack = word * (count - in_registers), *registers = machine->cores[core].registers;
    Start start = {layout->entry, .reserved = round_up(on_stack, STACK_ALIGNMENT), .parent = NO_CORE};
    machine_start(machine, 1u << core, &start);
    uint8_t *stack = memory_borrow(machine, core, (Pointer){registers[REG_SP], 0}, on_stack, true);
    if (stack)
        memcpy(stack, words + word * in_registers, on_stack);
    memcpy(registers + REG_A0, words, word * in_registers);
    memcpy(registers + REG_F0 + REG_A0, bytes, word * layout->float_count);
}

/* Gives each pointer of the call the tag of its datum, wherever its word has gone. */
static void tag_pointers(Machine *machine, const Layout *layout)
{
    const Datum *data = (const Datum *)layout->table, *end = data + layout->datum_count;
    const Relocation *relocations = (const Relocation *)end;
    for (const Relocation *it = relocations; it != relocations + layout->relocation_count; it++) {
        const Blocks *blocks = &machine->levels[data[it->datum].level].blocks;
        Tag tag = blocks->items[blocks_after(blocks, data[it->datum].address) - 1].tag;
        uint32_t word = it->offset / sizeof(Tag) - ARGUMENT_REGISTERS, address = NOWHERE;
        if (word < layout->core_count * layout->word_count) {
            Core *core = &machine->cores[word / layout->word_count];
            if ((word %= layout->word_count) < ARGUMENT_REGISTERS)
                core->tags[REG_A0 + word] = tag;
            else
                address = core->registers[REG_SP] + sizeof(Tag) * (word - ARGUMENT_REGISTERS);
        }
        for (const Datum *holder = data; holder != end; holder++)
            if (holder->content != NO_CONTENT && it->offset - holder->content < holder->size)
                address = holder->address + (it->offset - holder->content);
        if (address != NOWHERE)
            tags_put(machine, offset_of(machine, address, sizeof(Tag)), tag);
    }
}

/* The blocks of its data are labelled from `first_label` on. */
void call_load(Run *run, void *laid_out, void *bytes, uint32_t first_label)
{
    Cluster *cluster = &run->cluster;
    Layout *layout = laid_out;
    if (!place_data(cluster, layout, bytes, first_label))
        return;
    team_make_stacks(cluster, run->stack_sizes, cluster->core_count, 0, true);
    for (uint32_t core = 0; core < layout->core_count && !has_ended(cluster->machine); core++)
        start_core(cluster->machine, core, layout, bytes);
    if (!has_ended(cluster->machine))
        tag_pointers(cluster->machine, layout);
    announce(cluster->machine, &(Event){.what = ON_CALL});
    if ((run->ends_at_join = layout->is_team))
        team_begin(cluster, NO_CORE, 0);
    else
        cores_wake(cluster, 1u << MASTER, NO_CORE, 0);
}
