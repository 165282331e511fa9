/* All cores take turns on one Unicorn engine, so that they share its translations. This is the only file
 * that knows Unicorn; docs/architecture.md lists the quirks that it works around. */
#include <unicorn/unicorn.h>

#include "engines/decode.h"
#include "engines/observer.h"

#define TRANSLATION_BUFFER (16u << 20) /* the default reserves 1 GiB */
#define MSTATUS_FPU_ON 0x6000
#define CAUSE_ECALL 8
#define INEXACT 1u

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        uc_err error = call;                                                                                 \
        if (error)                                                                                           \
            return uc_strerror(error);                                                                       \
    } while (0)

static int register_id(int number)
{
    return number < REG_F0 ? UC_RISCV_REG_X0 + number : UC_RISCV_REG_F0 + number - REG_F0;
}

static uint32_t get(Machine *machine, int id)
{
    uint64_t value = 0;
    uc_reg_read(machine->engine, id, &value);
    return (uint32_t)value;
}

static void set(Machine *machine, int id, uint32_t value)
{
    uint64_t boxed = value | 0xffffffff00000000u; /* a float is NaN-boxed in a 64-bit register */
    uc_reg_write(machine->engine, id, &boxed);
}

static uint32_t read_register(Machine *machine, int number)
{
    return get(machine, register_id(number));
}

/* Stops the core from a code or block hook, before the instruction at `pc` has run. */
static __attribute__((noinline)) void stop_before(Machine *machine, uint32_t pc, int reason)
{
    machine->cores[machine->core].pc = pc;
    machine->stop = reason;
    uc_emu_stop(machine->engine);
}

static __attribute__((noinline)) void enter_block_slowly(Machine *machine, uint32_t pc, uint32_t size)
{
    if (machine->budget <= 0)
        return stop_before(machine, pc, STOP_QUANTUM);
    Instruction *first = &machine->decoded[slot_of(machine, pc)], *it = first;
    int count = 0;
    for (; it < first + size / 2 || it == first; it += it->size / 2, count++)
        if (it->operation == OP_ILLEGAL)
            return stop_before(machine, pc + 2 * (it - first), STOP_ILLEGAL);
    first->block_size = size;
    first->block_count = count;
    machine->block_end = pc + size;
    machine->budget -= count;
}

static void on_block(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    (void)engine;
    Machine *machine = context;
    const Instruction *first = &machine->decoded[slot_of(machine, pc)];
    int64_t left = machine->budget - first->block_count;
    if (first->block_size != size || left <= 0 || !size)
        return enter_block_slowly(machine, pc, size);
    machine->block_end = pc + size;
    machine->budget = left;
}

static inline void count_instruction(Machine *machine, uint32_t pc)
{
    machine->budget--;
    machine->previous_pc = pc;
    machine->path += pc >= machine->user_code ? pc : 0;
}

/* Addresses are computed from the registers here, because Unicorn's memory hooks are several times slower. */
static __attribute__((noinline)) void observe(Machine *machine, uint32_t pc, const Instruction *it)
{
    if (machine->budget <= 0 || it->operation == OP_ILLEGAL)
        return stop_before(machine, pc, machine->budget > 0 ? STOP_ILLEGAL : STOP_QUANTUM);
    uint32_t address = it->width ? read_register(machine, it->rs1) + it->offset : 0;
    for (int n = 0; n < machine->observer_count; n++) {
        Observer *observer = machine->observers[n];
        if (observer->interest & it->traits)
            observer->step(observer, pc, it, address);
    }
    count_instruction(machine, pc);
    if (machine->stop == STOP_OBSERVER)
        stop_before(machine, pc, STOP_OBSERVER);
}

static void on_instruction(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    (void)engine, (void)size;
    Machine *machine = context;
    const Instruction *it = &machine->decoded[slot_of(machine, pc)];
    if (it->traits & machine->interest || machine->budget <= 0)
        return observe(machine, pc, it);
    count_instruction(machine, pc);
}

/* In this hook the program counter is 4 bytes past the instruction, even if that is a 16-bit one. */
static void on_trap(uc_engine *engine, uint32_t cause, void *context)
{
    Machine *machine = context;
    Core *core = &machine->cores[machine->core];
    core->pc = get(machine, UC_RISCV_REG_PC) - 4;
    core->in_service = cause == CAUSE_ECALL;
    machine->stop = core->in_service ? (int)(read_register(machine, REG_A7) & INT32_MAX) : STOP_ILLEGAL;
    for (int n = 0; n < 7; n++)
        core->arguments[n] = read_register(machine, REG_A0 + n);
    uc_emu_stop(engine);
}

/* Makes only the code executable. Unicorn takes a slow path for a store to an executable page, and by
 * default every page is executable. */
static bool on_tlb_fill(uc_engine *engine, uint64_t address, uc_mem_type type, uc_tlb_entry *entry,
                        void *context)
{
    (void)engine;
    Machine *machine = context;
    entry->paddr = address;
    entry->perms = UC_PROT_READ | UC_PROT_WRITE;
    if (address - machine->code_address < machine->code_size)
        entry->perms = UC_PROT_READ | UC_PROT_EXEC;
    else if (address < machine->windows[NULL_WINDOW].size)
        entry->perms = UC_PROT_READ;
    else if (offset_of(machine, address, 1) == NOWHERE)
        entry->perms = UC_PROT_NONE;
    if (entry->perms & (type == UC_MEM_READ    ? UC_PROT_READ
                        : type == UC_MEM_WRITE ? UC_PROT_WRITE
                                               : UC_PROT_EXEC))
        return true;
    machine->fault_address = address;
    machine->stop = type == UC_MEM_READ ? STOP_READ : type == UC_MEM_WRITE ? STOP_WRITE : STOP_FETCH;
    return false;
}

const char *machine_open(Machine *machine, bool observed)
{
    uc_engine *engine;
    uc_hook hook;
    decode_all(machine, machine->memory + offset_of(machine, machine->code_address, 1));
    machine->read_register = read_register;
    TRY(uc_open(UC_ARCH_RISCV, UC_MODE_RISCV32, &engine));
    machine->engine = engine;
    TRY(uc_ctl_set_tcg_buffer_size(engine, TRANSLATION_BUFFER));
    TRY(uc_ctl_tlb_mode(engine, UC_TLB_VIRTUAL));
    TRY(uc_ctl_exits_enable(engine)); /* none are set, so no address ends a run */
    for (const Window *window = machine->windows; window != machine->windows + 3; window++)
        TRY(uc_mem_map_ptr(engine, window->address, window->size, UC_PROT_ALL,
                           machine->memory + window->offset));
    TRY(uc_hook_add(engine, &hook, UC_HOOK_TLB_FILL, on_tlb_fill, machine, 1, 0));
    TRY(uc_hook_add(engine, &hook, UC_HOOK_INTR, on_trap, machine, 1, 0));
    TRY(observed ? uc_hook_add(engine, &hook, UC_HOOK_CODE, on_instruction, machine, 1, 0)
                 : uc_hook_add(engine, &hook, UC_HOOK_BLOCK, on_block, machine, 1, 0));
    set(machine, UC_RISCV_REG_MSTATUS, MSTATUS_FPU_ON);
    for (int number = REG_F0; number < REG_F0 + 32; number++)
        set(machine, register_id(number), 0);
    TRY(uc_context_alloc(engine, (uc_context **)&machine->fresh_context));
    TRY(uc_context_save(engine, machine->fresh_context));
    for (int core = 0; core < CORES; core++)
        TRY(uc_context_alloc(engine, (uc_context **)&machine->cores[core].context));
    return NULL;
}

void machine_close(Machine *machine)
{
    for (int core = 0; core < CORES; core++)
        if (machine->cores[core].context)
            uc_context_free(machine->cores[core].context);
    if (machine->fresh_context)
        uc_context_free(machine->fresh_context);
    if (machine->engine)
        uc_close(machine->engine);
}

/* Unicorn's saved context omits the float flags, so fcsr is saved and restored separately. */
static void switch_to(Machine *machine, int core, void *context)
{
    Core *leaving = &machine->cores[machine->core];
    uc_context_save(machine->engine, leaving->context);
    leaving->fcsr = get(machine, UC_RISCV_REG_FCSR);
    uc_context_restore(machine->engine, context);
    set(machine, UC_RISCV_REG_FCSR, machine->cores[core].fcsr);
    machine->core = core;
}

static void resume(Machine *machine, int core)
{
    if (core != machine->core)
        switch_to(machine, core, machine->cores[core].context);
}

void machine_start(Machine *machine, int core, uint32_t pc, uint32_t ra, uint32_t sp, uint32_t a0)
{
    switch_to(machine, core, machine->fresh_context);
    machine->cores[core].pc = pc;
    machine->cores[core].in_service = false;
    /* Unicorn uses the host's FPU, which is twice as fast, only while the inexact flag is set. */
    set(machine, UC_RISCV_REG_FCSR, machine->keep_float_flags ? 0 : INEXACT);
    set(machine, register_id(REG_RA), ra);
    set(machine, register_id(REG_SP), sp);
    set(machine, register_id(REG_TP), core == CONTROLLER ? 0 : core); /* mhartid cannot be set */
    set(machine, register_id(REG_A0), a0);
}

void machine_set(Machine *machine, int core, int number, uint32_t value)
{
    resume(machine, core);
    set(machine, register_id(number), value);
}

uint32_t machine_get(Machine *machine, int core, int number)
{
    resume(machine, core);
    return read_register(machine, number);
}

/* The block hook counts a whole block on entry. This takes back the instructions that did not run. */
static void uncount_rest_of_block(Machine *machine, uint32_t pc)
{
    for (; pc < machine->block_end && pc >= machine->code_address; machine->budget++)
        pc += machine->decoded[slot_of(machine, pc)].size;
}

int machine_run(Machine *machine, int number, int64_t quantum)
{
    Core *core = &machine->cores[number];
    resume(machine, number);
    if (core->in_service) {
        set(machine, register_id(REG_A0), core->arguments[0]);
        core->pc += 4;
        core->in_service = false;
    }
    machine->budget = quantum;
    machine->block_end = 0;
    machine->interest = TRAIT_ILLEGAL;
    for (int n = 0; n < machine->observer_count; n++)
        machine->interest |= machine->observers[n]->interest;
    machine->stop = STOP_QUANTUM;
    if (uc_emu_start(machine->engine, core->pc, 0, 0, 0)) {
        core->pc = get(machine, UC_RISCV_REG_PC);
        if (machine->stop == STOP_QUANTUM)
            machine->stop = STOP_ILLEGAL;
        if (machine->stop != STOP_FETCH)
            uncount_rest_of_block(machine, core->pc);
    }
    core->instructions += quantum - machine->budget;
    if (machine->keep_float_flags)
        machine->float_flags |= get(machine, UC_RISCV_REG_FFLAGS);
    return machine->stop;
}
