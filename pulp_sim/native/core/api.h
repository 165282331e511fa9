/* The cores and their memory, as Python and the observers see them. cffi reads this file. */
#pragma once

#include "core/events.h"

#define OBSERVERS 8

/* What the host's work for the guest takes of the budget; see charge_request. */
#define REQUEST_COST 250
#define SEARCH_COST 50
#define BYTES_COPIED_PER_INSTRUCTION 2
#define BYTES_FILLED_PER_INSTRUCTION 16

/* Registers are numbered x0 to x31, then f0 to f31 from 32. An operand that is absent is x0. */
#define REGISTERS 64
#define REG_RA 1
#define REG_SP 2
#define REG_TP 4
#define REG_A0 10
#define REG_A7 17
#define REG_F0 32

/* The classes of the instruction table. isa/decoder.py takes their numbers from here. */
enum Operation {
    OP_ILLEGAL,
    OP_ALU, /* integer arithmetic and logic, other than the next two */
    OP_ADD, /* copies of a register too */
    OP_SUBTRACT,
    OP_MAC, /* adds a product to rs3 */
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
    OP_FLOAT_MIN_MAX,
    OP_FLOAT_COMPARE,
    OP_FLOAT_MOVE,
    OP_FLOAT_DIV,
    OP_FLOAT_CSR,
    OP_ECALL,
    OP_SYSTEM,     /* the other CSRs, mret and wfi, which Python carries out */
    OP_LOOP_START, /* these set a hardware loop */
    OP_LOOP_END,
    OP_LOOP_COUNT,
    OP_LOOP_SETUP,
};

/* How the tag of a result follows from those of the operands; see tags.h. The decoder takes these too. */
enum Flow {
    FLOW_NONE,
    FLOW_COPY,
    FLOW_SUM,
    FLOW_DIFFERENCE,
    FLOW_PRODUCT,
    FLOW_LESS_PRODUCT,
    FLOW_LEFT,
    FLOW_RIGHT,
    FLOW_AND,
    FLOW_XOR,
    FLOW_CHOICE,
    FLOW_OTHER,
};

enum FloatFormat { FORMAT_SINGLE, FORMAT_HALF, FORMAT_BFLOAT, FORMAT_TWO_LANES = 4 };
enum Role { ROLE_RS1 = 1, ROLE_RS2 = 2, ROLE_RS3 = 4, ROLE_RD = 8 };

/* Properties of an instruction. An observer asks to see the instructions that have some of them. */
enum Trait {
    TRAIT_ANY = 1,
    TRAIT_ACCESS = 2,
    TRAIT_JUMP = 4,
    TRAIT_NEW_SP = 8,      /* the instruction before it writes sp */
    TRAIT_SOFT_FLOAT = 16, /* the entry of a routine for doubles or 16-bit floats */
    TRAIT_TRACED = 32,
    TRAIT_LOOP_SETTING = 512,
    TRAIT_RUNTIME = 2048,   /* it is not the user's code */
    TRAIT_ALLOCATOR = 4096, /* it is in the SDK's allocator, which keeps its lists in free memory */
    TRAIT_POLL = 16384,     /* see polls.c */
    /* For the engines. */
    TRAIT_LOOP_END = 1024, /* a hardware loop may end with it */
    TRAIT_BREAKPOINT = 8192,
    TRAIT_ILLEGAL = 64,
    TRAIT_AMENDED = 128,    /* Unicorn gets it wrong for some operands */
    TRAIT_TRANSLATED = 256, /* translated code can be entered here */
    TRAIT_HASTY = 32768,    /* and that code was written to compile quickly */
};

/* isa/instruction.py has the same layout, and isa/row.py says what the operands mean. */
typedef struct {
    int32_t imm;
    int16_t imm2;
    uint16_t row; /* of the instruction table */
    uint8_t operation, size, rd, rs1, rs2, rs3;
    uint8_t floats; /* the roles that hold floats */
    uint8_t rounding;
    uint8_t width; /* of its access, in bytes */
    bool sign_extends, post_increment;
    /* The machine fills in the next five. */
    bool in_l2;    /* where its last access in the interpreter went */
    uint32_t heat; /* how often the interpreter has run it; see also HASTE_DISCOUNT */
    uint16_t traits;
    uint16_t block_size, block_count; /* bytes and instructions of Unicorn's last block that began here */
    /* The decoder fills in these too. */
    uint8_t loop;         /* 0 or 1 */
    uint8_t float_format; /* of its float operands */
    uint8_t flow;
    uint16_t object; /* the number of the static whose address it makes, or 0; the checkers set it */
} Instruction;

/* A hardware loop. `end` is the address of its last instruction. */
typedef struct {
    uint32_t start, end, count;
} Loop;

/* Why a core stopped. A call to a service gives the number of that service instead, which is never
 * negative. */
enum Stop {
    STOP_QUANTUM = -1,
    STOP_ILLEGAL = -2,
    STOP_READ = -3,
    STOP_WRITE = -4,
    STOP_FETCH = -5,
    STOP_OBSERVER = -6,
    STOP_ENGINE = -7, /* see `failure` */
    STOP_SYSTEM = -8,
    STOP_BREAKPOINT = -9 /* before the instruction */
};

/* Between turns, this is all the state of a core, so that any engine can run its next turn. */
typedef struct {
    uint32_t registers[REGISTERS];
    Tag tags[REGISTERS];
    Tag argument_tags[3]; /* of its last request; no service takes a pointer to data in a later register */
    uint32_t pc, fcsr, stack_top;
    uint32_t after_service; /* where it goes on if Python completes the instruction at pc, and otherwise 0 */
    uint32_t hart_id;
    uint32_t fault_address, fault_value; /* of an access outside the memories, which may be to a device */
    uint32_t fault_register;             /* where such a load goes */
    bool passes_breakpoint;              /* it has already stopped at the one at pc */
    Loop loops[2];
    uint64_t instructions;
} Core;

/* A range of guest addresses, and its offset in the machine's memory. */
typedef struct {
    uint32_t address, size, offset;
    uint32_t alias_bit; /* addresses with this bit are not in it: they are L1's test-and-set alias */
} Window;

enum Why {
    END_NONE,
    END_RETURNED,
    END_EXITED,     /* with the status `given` */
    END_HUNG,       /* the budget has run out */
    END_STUCK,      /* in a call that never returns on the chip: `rule`, `given` and `limit` */
    END_BAD_ACCESS, /* by a service or the DMA, to `limit` bytes at `given` */
    END_ABORTED,    /* `given` is the interned condition */
    END_ENDLESS_OUTPUT,
    END_TOO_MANY_BLOCKS, /* in the level `given` */
    END_TOO_MANY_MARKS,
};

/* How a run has ended. */
typedef struct {
    enum Why why;
    int core;
    enum Rule rule;
    uint32_t given, limit;
    bool write, by_dma;
} Ending;

typedef struct Machine Machine;
typedef struct Observer Observer;

/* An instruction's `detail` is the address that it accesses, or the divisor of a division. */
struct Observer {
    /* Called before each instruction that has a trait in `interest`. */
    void (*step)(Observer *self, uint32_t pc, const Instruction *instruction, uint32_t detail);
    /* The others are optional. Translated code calls this one in place of `step`, after `count`
     * consecutive instructions, so an observer that has it must not look at registers or memory. */
    void (*steps)(Observer *self, uint32_t pc, uint32_t count, const uint32_t *details);
    void (*resume)(Observer *self); /* a turn begins */
    void (*notify)(Observer *self, const Event *event);
    /* One that follows the calls lists those that a core is in, innermost first, and returns their number. */
    int (*chain)(const Observer *self, int core, uint32_t pcs[CHAIN_DEPTH]);
    /* One that keeps time chooses the core that is furthest behind. */
    int (*next_core)(Observer *self, uint32_t awake);
    uint32_t interest;
    uint32_t subscribed; /* a bit for each Happening that `notify` is called for */
    Machine *machine;
};

/* Translated code. It runs the current core from `pc` for as long as it can, and returns where it got to. */
typedef uint32_t (*Region)(Machine *machine, Core *core, uint32_t pc);

/* The registers of a load or a store, and whether it may take the checkers' shortcut, packed as a constant.
 */
typedef uint32_t Operands;
/* Checks an access for translated code, and returns what reach_slowly does. */
typedef uint8_t *(*Reach)(Observer *checkers, Core *core, uint32_t pc, uint32_t address, Operands operands);

struct Machine {
    int64_t budget;       /* instructions left in this turn */
    Instruction *decoded; /* one for each halfword of code */
    Region *regions;      /* likewise, where TRAIT_TRANSLATED is set */
    Reach reaches[2][3];  /* for loads and for stores, of 1, 2 and 4 bytes */
    uint32_t code_address, code_size, return_address;
    bool is_sdk;          /* a binary of the SDK, which writes among its code and uses the aliases */
    uint32_t previous_pc; /* kept only when there are observers */
    uint64_t path;        /* a hash of the user's instructions that ran; only with observers */
    uint8_t *ran;         /* for each halfword of code, whether an instruction there has run; likewise */
    uint32_t interest;    /* the union of the observers' interests */
    uint32_t stepwise_interest; /* the same, of those without `steps` */
    int core, stop;
    const char *failure;
    bool keep_float_flags; /* without it nothing reads the flags, and the rounding mode never changes */
    uint32_t float_flags;  /* raised on any core */
    uint8_t *memory;
    Window windows[5];       /* each level, and the page at address 0 */
    Window aliases[2];       /* what low addresses mean on a cluster core, and on the controller */
    Window reachable[2][64]; /* by a load and by a store, for each 64 MiB of addresses */
    int observer_count;
    Observer *observers[OBSERVERS];
    Core cores[CORES];
    void (*run_turn)(Machine *machine, Core *core); /* the engine */
    int64_t until_review; /* counts down the instructions that a translation would speed up */
    uint32_t (*read_register)(Machine *machine, int number); /* set while the registers are in Unicorn */
    void *unicorn;
    uint32_t subscribed; /* the union of the observers' */
    int64_t spent;       /* of the run's budget of instructions */
    Ending ending;
    bool has_polls;
    bool has_strayed; /* the guest may have written anywhere */
    Level levels[LEVELS];
    Block stacks[CORES];
    Tags tags;
    InternTable interned;
};

/* How cores begin a function. */
typedef struct {
    uint32_t pc, a0;
    uint32_t reserved; /* bytes at the top of the stack, which hold arguments */
    int parent;        /* the core that starts them, or NO_CORE */
    Tag a0_tag;
} Start;

bool machine_open(Machine *machine);
void machine_add_observer(Machine *machine, Observer *observer);
void machine_announce(Machine *machine, const Event *event);
void machine_start(Machine *machine, uint32_t cores, const Start *start);

void memory_reload(Machine *machine, const Level *level, uint32_t end);
bool memory_holds_state(const Machine *machine);
bool memory_require(Machine *machine, int core, uint32_t address, uint32_t size, bool write, bool by_dma);

void object_add_static(Level *level, uint32_t label, uint32_t address, uint32_t size);
Block *object_near(Machine *machine, uint32_t address);

bool tags_open(Machine *machine, uint8_t *memory);
uint16_t tags_add_static(Machine *machine, uint32_t label, uint32_t address, uint32_t size);
void tags_add_pointer(Machine *machine, uint32_t address, uint16_t number);

Place place_of(Machine *machine, int core);
uint32_t interned_size(const Machine *machine, Interned entry);

void unicorn_run_turn(Machine *machine, Core *core);
void unicorn_close(Machine *machine);
void interpreter_run_turn(Machine *machine, Core *core);
void install_reaches(Machine *machine);
void install_regions(Machine *machine); /* of a library of translated code */
