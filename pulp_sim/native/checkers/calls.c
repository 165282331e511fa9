/* A shadow call stack for each core, so that a finding has its call chain whatever the stack holds. */
#include "checkers/checkers.h"

#define KEPT 128 /* innermost calls */

struct Calls {
    uint32_t depth, own_depth; /* those below `own_depth` are the calls of the core that started this one */
    uint32_t cfa;
    uint32_t last_jump; /* in the user's code: how a core inside the runtime got there, tail calls included */
    CallFrame frames[KEPT];
    uint8_t links[KEPT]; /* the register that each call returns through */
};

bool calls_open(Checkers *checkers)
{
    return (checkers->calls = calloc(CORES, sizeof(struct Calls)));
}

static void push(struct Calls *calls, uint32_t pc, uint32_t sp, int link)
{
    calls->links[calls->depth % KEPT] = link;
    calls->frames[calls->depth++ % KEPT] = (CallFrame){pc, sp, calls->cfa};
    calls->cfa = sp;
}

void calls_start(Checkers *checkers, int core, int parent, uint32_t sp)
{
    struct Calls *calls = &checkers->calls[core];
    calls->depth = 0;
    if (parent >= 0) {
        const struct Calls *from = &checkers->calls[parent];
        uint32_t kept = from->depth < KEPT ? from->depth : KEPT;
        memcpy(calls->frames, from->frames, kept * sizeof(CallFrame));
        calls->depth = from->depth;
        calls->cfa = from->cfa;
        push(calls, machine_of(checkers)->cores[parent].pc, checkers->stacks[parent].sp, 0);
    }
    calls->own_depth = calls->depth;
    calls->cfa = sp;
    calls->last_jump = 0;
}

void calls_jump(Checkers *checkers, int core, uint32_t pc, const Instruction *it)
{
    struct Calls *calls = &checkers->calls[core];
    if (!(it->traits & TRAIT_RUNTIME))
        calls->last_jump = pc;
    if (it->rd)
        push(calls, pc, checkers->stacks[core].sp, it->rd);
    else if (calls->depth > calls->own_depth && it->rs1 == calls->links[(calls->depth - 1) % KEPT])
        calls->cfa = calls->frames[--calls->depth % KEPT].cfa;
}

uint32_t calls_user_pc(const Checkers *checkers, int core, uint32_t pc)
{
    uint32_t last_jump = checkers->calls[core].last_jump;
    return last_jump && !is_users(machine_of(checkers), pc) ? last_jump : pc;
}

void calls_chain(const Checkers *checkers, int core, uint32_t pc, Chain *chain)
{
    const struct Calls *calls = &checkers->calls[core];
    uint32_t user_pc = calls_user_pc(checkers, core, pc);
    chain->frames[0] = (CallFrame){user_pc, checkers->stacks[core].sp, calls->cfa};
    chain->depth = 1;
    for (uint32_t n = 1; n <= calls->depth && n <= KEPT && chain->depth < CHAIN_DEPTH; n++) {
        CallFrame frame = calls->frames[(calls->depth - n) % KEPT];
        if (chain->depth == 1 && user_pc != pc && frame.pc == user_pc)
            chain->frames[0] = frame;
        else if (is_users(machine_of(checkers), frame.pc))
            chain->frames[chain->depth++] = frame;
    }
}

/* The address of the latest call that has not returned, in any code. */
uint32_t calls_innermost(const Checkers *checkers, int core)
{
    const struct Calls *calls = &checkers->calls[core];
    return calls->depth ? calls->frames[(calls->depth - 1) % KEPT].pc : 0;
}
