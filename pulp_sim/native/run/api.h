/* One run: cores take turns, and their requests are served. cffi reads this file. */
#pragma once

#include "cluster/api.h"

#define ARGUMENT_REGISTERS 8
#define STOP_BIAS 16 /* added to a Stop, it gives its bit in `served_by_host` */

/* Why the scheduler has returned to Python. */
enum Yield {
    YIELD_ENDED,       /* see the machine's `ending` */
    YIELD_REQUEST,     /* `core` has stopped for `stop`, which Python serves or reports */
    YIELD_BEFORE_TURN, /* of `core`, which is one of the `attended` */
    YIELD_REVIEW,      /* it is time to choose the engine again */
    YIELD_IDLE,        /* every core sleeps */
    YIELD_BREATH,      /* so that output appears and Ctrl-C acts */
};

/* Where the scheduler goes on. The last two are for after YIELD_BEFORE_TURN. */
enum Resume { RESUME_ANEW, RESUME_WITH_TURN, RESUME_AFTER_TURN };

typedef struct {
    Cluster cluster;
    int64_t quantum;             /* the most instructions in a core's turn */
    bool is_stepwise;            /* Python wants to look after each turn */
    uint64_t served_by_host;     /* a bit for each Stop */
    uint32_t attended;           /* a bit for each core */
    uint32_t stack_sizes[CORES]; /* for a call */
    /* The rest is of one run. */
    int64_t budget, turn_ends;
    int64_t turn;      /* the instructions that the current one may take; 0 before the first */
    bool ends_at_join; /* the function was started on every core, with no master above it */
    bool is_in_task;   /* otherwise the master runs a function that was called from Python */
    uint32_t asking;   /* a bit for each core whose request has yet to be served */
    int requests[CORES];
    int core, stop;
    uint32_t going_on;              /* a bit for each core that has yet to start on the next call */
    void *next_layout, *next_bytes; /* of that call, which the team makes in the same fork */
} Run;

/* A buffer or a struct of a call. All are words, so that Python can make a table of them at once. */
typedef struct {
    uint32_t use, level, size, alignment, skew;
    uint32_t is_callers; /* a struct that is passed by its address, and not as a copy */
    uint32_t content;    /* its offset in the call's bytes, or NO_CONTENT */
    uint32_t address;    /* call_load sets it */
} Datum;

#define NO_CONTENT 0xffffffff

/* The word at this offset in the call's bytes is to hold the address of a datum. */
typedef struct {
    uint32_t offset, datum;
} Relocation;

/* A call, laid out. Its bytes begin with the float registers. Then come the integer registers and the stack
 * of each core that it starts on, which are `word_count` words for each. */
typedef struct {
    uint32_t entry, core_count, is_team, float_count, word_count, datum_count, relocation_count;
    uint32_t table[]; /* the data, then the relocations */
} Layout;

void run_begin(Run *run, bool is_fresh, enum Order order, int64_t budget);
enum Yield run_resume(Run *run, enum Resume resume);
void run_one_turn(Run *run, int core, int64_t budget);
void run_close(Run *run);
void call_load(Run *run, void *layout, void *bytes, uint32_t first_label);
void call_load_next(Run *run, void *layout, void *bytes, uint32_t first_label);
void call_reload(Run *run, void *layout, void *bytes, const void *earlier_layout, const void *earlier_bytes);
bool call_has_changed_structs(const Run *run, const void *layout, const void *bytes);
