/* The cores and their memory, as Python and the observers see them. cffi reads this file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CORES 17 /* up to 16 cluster cores, then the controller */
#define OBSERVERS 4

/* Registers are numbered x0 to x31, then f0 to f31 from 32. An operand that is absent is x0. */
#define REG_RA 1
#define REG_SP 2
#define REG_TP 4
#define REG_A0 10
#define REG_A7 17
#define REG_F0 32

enum Operation {
    OP_ILLEGAL,
    OP_ALU, /* integer arithmetic and logic, other than the next two */
    OP_ADD, /* copies of a register too */
    OP_SUBTRACT,
    OP_MUL,
    OP_MULH,
    OP_DIV,
    OP_DIVU,
    OP_LOAD,
    OP_STORE,
    OP_BRANCH,
    OP_JUMP,
    OP_JUMP_REGISTER,
    OP_FLOAT,
    OP_FLOAT_COMPARE,
    OP_FLOAT_MOVE,
    OP_FLOAT_DIV,
    OP_FLOAT_CSR,
    OP_ECALL,
};

/* Properties of an instruction. An observer asks to see the instructions that have some of them. */
enum Trait {
    TRAIT_ANY = 1,
    TRAIT_ACCESS = 2,
    TRAIT_JUMP = 4,
    TRAIT_NEW_SP = 8,       /* the instruction before it writes sp */
    TRAIT_SOFT_DOUBLE = 16, /* the entry of a routine for double arithmetic */
    TRAIT_TRACED = 32,
    TRAIT_ILLEGAL = 64,
};

typedef struct {
    uint8_t operation, traits, size, width; /* in bytes: `size` of the instruction, `width` of its access */
    uint8_t rd, rs1, rs2, rs3;
    int32_t offset;
    uint16_t block_size, block_count; /* bytes and instructions of the last basic block that began here */
} Instruction;

/* Why a core stopped. A call to a service gives the number of that service instead, which is never
 * negative. */
enum Stop {
    STOP_QUANTUM = -1,
    STOP_ILLEGAL = -2,
    STOP_READ = -3,
    STOP_WRITE = -4,
    STOP_FETCH = -5,
    STOP_OBSERVER = -6
};

typedef struct {
    uint32_t pc;
    uint32_t arguments[7]; /* of a service call; the first is replaced by the result */
    uint64_t instructions;
    uint32_t fcsr;
    bool in_service;
    void *context;
} Core;

/* A range of guest addresses, and its offset in the machine's memory. */
typedef struct {
    uint32_t address, size, offset;
} Window;

typedef struct Machine Machine;
typedef struct Observer Observer;

/* `step` is called before each instruction that has a trait in `interest`. It gets the address that the
 * instruction is about to access. */
struct Observer {
    void (*step)(Observer *self, uint32_t pc, const Instruction *instruction, uint32_t address);
    uint32_t interest;
    Machine *machine;
};

struct Machine {
    int64_t budget;       /* instructions left in this turn */
    Instruction *decoded; /* one for each halfword of code */
    uint32_t code_address, code_size, user_code;
    uint32_t previous_pc; /* kept only when there are observers */
    uint64_t path;        /* a hash of the user's instructions that ran; only with observers */
    uint32_t interest;    /* the union of the observers' interests */
    int core, stop;
    uint32_t fault_address;
    uint32_t float_flags; /* raised on any core; exact only with `keep_float_flags` */
    bool keep_float_flags;
    uint8_t *memory;
    Window windows[3]; /* L1, L2, and the page at address 0 */
    int observer_count;
    Observer *observers[OBSERVERS];
    uint32_t (*read_register)(Machine *machine, int number);
    Core cores[CORES];
    void *engine, *fresh_context;
    uint32_t block_end;
};

const char *machine_open(Machine *machine, bool observed);
void machine_close(Machine *machine);
void machine_start(Machine *machine, int core, uint32_t pc, uint32_t ra, uint32_t sp, uint32_t a0);
void machine_set(Machine *machine, int core, int number, uint32_t value);
uint32_t machine_get(Machine *machine, int core, int number);
int machine_run(Machine *machine, int core, int64_t quantum);
