/* Puts the arguments of a call into the memory, and starts the cores on its function. */
#include "run/run.h"

#define STACK_ALIGNMENT 16

static uint8_t *memory_of(const Machine *machine, const Datum *datum)
{
    return machine->memory + offset_in(&machine->levels[datum->level], datum->address);
}

static const Relocation *relocations_of(const Layout *layout)
{
    return (const Relocation *)((const Datum *)layout->table + layout->datum_count);
}

static void relocate(const Layout *layout, uint8_t *bytes)
{
    const Datum *data = (const Datum *)layout->table;
    const Relocation *relocations = relocations_of(layout);
    for (uint32_t n = 0; n < layout->relocation_count; n++)
        memcpy(bytes + relocations[n].offset, &data[relocations[n].datum].address, sizeof(uint32_t));
}

/* The tag of the pointer that a relocation makes. */
static Tag tag_of(const Machine *machine, const Layout *layout, const Relocation *relocation)
{
    const Datum *datum = (const Datum *)layout->table + relocation->datum;
    const Blocks *blocks = &machine->levels[datum->level].blocks;
    return blocks->items[blocks_after(blocks, datum->address) - 1].tag;
}

/* Copies the tags of `size` of the call's bytes, from `start` on. */
static void put_tags(const Machine *machine, const Layout *layout, uint8_t *tags, uint32_t start,
                     uint32_t size)
{
    const Relocation *relocations = relocations_of(layout);
    for (const Relocation *it = relocations; it != relocations + layout->relocation_count; it++)
        if (it->offset - start < size)
            STORE(tags + (it->offset - start), sizeof(Tag), tag_of(machine, layout, it));
}

static void put_bytes(Machine *machine, const Layout *layout, uint8_t *to, const uint8_t *bytes,
                      uint32_t start, uint32_t size)
{
    memcpy(to, bytes + start, size);
    tags_clear(machine, to - machine->memory, size);
    if (machine->tags.memory)
        put_tags(machine, layout, machine->tags.memory + (to - machine->memory), start, size);
}

static bool place_data(Cluster *cluster, Layout *layout, uint8_t *bytes, uint32_t first_label)
{
    Machine *machine = cluster->machine;
    Datum *data = (Datum *)layout->table;
    for (uint32_t n = 0; n < layout->datum_count; n++) {
        Block block = {
            .use = data[n].use, .label = first_label + n, .size = data[n].size, .skew = data[n].skew};
        if (!heap_place(cluster, &machine->levels[data[n].level], &block, data[n].alignment, true,
                        data[n].content != NO_CONTENT))
            return end_run(machine, (Ending){END_TOO_MANY_BLOCKS, .given = data[n].level}), false;
        data[n].address = block.address;
    }
    relocate(layout, bytes);
    for (const Datum *datum = data; datum != data + layout->datum_count; datum++)
        if (datum->content != NO_CONTENT)
            put_bytes(machine, layout, memory_of(machine, datum), bytes, datum->content, datum->size);
    return true;
}

static void start_core(Machine *machine, int core, const Layout *layout, const uint8_t *bytes)
{
    const uint32_t word = sizeof(uint32_t), count = layout->word_count;
    const uint32_t first = word * (ARGUMENT_REGISTERS + core * count);
    uint32_t in_registers = count < ARGUMENT_REGISTERS ? count : ARGUMENT_REGISTERS;
    uint32_t on_stack = word * (count - in_registers), *registers = machine->cores[core].registers;
    Start start = {layout->entry, .reserved = round_up(on_stack, STACK_ALIGNMENT), .parent = NO_CORE};
    machine_start(machine, 1u << core, &start);
    uint8_t *stack = memory_borrow(machine, core, (Pointer){registers[REG_SP], 0}, on_stack, true);
    if (stack)
        put_bytes(machine, layout, stack, bytes, first + word * in_registers, on_stack);
    memcpy(registers + REG_A0, bytes + first, word * in_registers);
    put_tags(machine, layout, (uint8_t *)(machine->cores[core].tags + REG_A0), first, word * in_registers);
    memcpy(registers + REG_F0 + REG_A0, bytes, word * layout->float_count);
}

static void start_call(Run *run, const Layout *layout, const uint8_t *bytes)
{
    Cluster *cluster = &run->cluster;
    team_make_stacks(cluster, run->stack_sizes, cluster->core_count, 0, true);
    for (uint32_t core = 0; core < layout->core_count && !has_ended(cluster->machine); core++)
        start_core(cluster->machine, core, layout, bytes);
    announce(cluster->machine, &(Event){.what = ON_CALL});
    if ((run->ends_at_join = layout->is_team))
        team_begin(cluster, NO_CORE, 0);
    else
        cores_wake(cluster, 1u << MASTER, NO_CORE, 0);
}

/* The blocks of its data are labelled from `first_label` on. */
void call_load(Run *run, void *layout, void *bytes, uint32_t first_label)
{
    if (place_data(&run->cluster, layout, bytes, first_label))
        start_call(run, layout, bytes);
}

/* Each core makes this call as soon as it has returned from the team's call that is loaded. */
void call_load_next(Run *run, void *layout, void *bytes, uint32_t first_label)
{
    if (!place_data(&run->cluster, layout, bytes, first_label))
        return;
    run->next_layout = layout;
    run->next_bytes = bytes;
    run->going_on = (1u << ((Layout *)layout)->core_count) - 1;
}

void call_go_on(Run *run, int core)
{
    run->going_on ^= 1u << core;
    start_core(run->cluster.machine, core, run->next_layout, run->next_bytes);
}

/* The caller sets only the fields that it wants to be different this time. */
static void update_struct(uint8_t *in_memory, const uint8_t *now, const uint8_t *earlier, uint32_t size)
{
    for (uint32_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t length = size - at < sizeof(uint32_t) ? size - at : sizeof(uint32_t);
        if (memcmp(now + at, earlier + at, length))
            memcpy(in_memory + at, now + at, length);
    }
}

/* Loads a call into the blocks of an earlier one, whose data have the same sizes and are still in place. */
void call_reload(Run *run, void *laid_out, void *content, const void *earlier_layout,
                 const void *earlier_content)
{
    Layout *layout = laid_out;
    Datum *data = (Datum *)layout->table;
    const Datum *earlier = (const Datum *)((const Layout *)earlier_layout)->table;
    const uint8_t *bytes = content, *earlier_bytes = earlier_content;
    for (uint32_t n = 0; n < layout->datum_count; n++)
        data[n].address = earlier[n].address;
    relocate(layout, content);
    for (uint32_t n = 0; n < layout->datum_count; n++) {
        uint8_t *in_memory = memory_of(run->cluster.machine, &data[n]);
        if (data[n].is_callers)
            update_struct(in_memory, bytes + data[n].content, earlier_bytes + earlier[n].content,
                          data[n].size);
        else if (data[n].content != NO_CONTENT)
            put_bytes(run->cluster.machine, layout, in_memory, bytes, data[n].content, data[n].size);
        else if (data[n].use == USE_OUTPUT)
            for (uint32_t at = 0; at < data[n].size; at++)
                in_memory[at] = run->cluster.poison >> 8 * ((data[n].address + at) % sizeof(uint32_t));
    }
    start_call(run, layout, bytes);
}

bool call_has_changed_structs(const Run *run, const void *laid_out, const void *bytes)
{
    const Layout *layout = laid_out;
    const Datum *data = (const Datum *)layout->table;
    for (const Datum *datum = data; datum != data + layout->datum_count; datum++)
        if (datum->is_callers && memcmp(memory_of(run->cluster.machine, datum),
                                        (const uint8_t *)bytes + datum->content, datum->size))
            return true;
    return false;
}
