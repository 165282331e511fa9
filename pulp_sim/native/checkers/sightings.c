/* The table of what the checkers saw: one entry for each kind of event at each of the user's instructions. */
#include "checkers/checkers.h"

#define INDEX_SIZE (2 * MAX_EVENTS)
#define MAX_HARMLESS (MAX_EVENTS * 3 / 4)

bool events_open(Checkers *checkers)
{
    checkers->events = calloc(MAX_EVENTS, sizeof(Event));
    checkers->event_index = calloc(INDEX_SIZE, sizeof(uint16_t));
    return checkers->events && checkers->event_index;
}

void events_reset(Checkers *checkers)
{
    if (checkers->event_count)
        memset(checkers->event_index, 0, INDEX_SIZE * sizeof(uint16_t));
    checkers->event_count = 0;
}

Event *record_pair(Checkers *checkers, int type, const Access *access, uint32_t address, const Access *other)
{
    checkers->recorded++;
    uint32_t place = calls_user_pc(checkers, access->core, access->pc);
    /* A helper that overruns may do so on another object for each of its callers. */
    uint32_t caller = type == EVENT_BOUNDS ? calls_innermost(checkers, access->core) : 0;
    uint32_t slot = ((place + caller) / 2 * 8 + type) * 2654435761u >> 16;
    for (; checkers->event_index[slot %= INDEX_SIZE]; slot++) {
        Event *event = &checkers->events[checkers->event_index[slot] - 1];
        if (event->place == place && event->type == type && event->access.write == access->write &&
            event->other.pc == other->pc && event->caller == caller) {
            event->count++;
            event->cores |= 1u << access->core;
            event->other_cores |= 1u << other->core;
            return event;
        }
    }
    if (checkers->event_count >= (type >= EVENT_UNDEFINED ? MAX_HARMLESS : MAX_EVENTS))
        return NULL;
    Event *event = &checkers->events[checkers->event_count++];
    checkers->event_index[slot] = checkers->event_count;
    *event = (Event){
        .type = type, .place = place, .count = 1, .access = *access, .address = address, .other = *other};
    event->caller = caller;
    event->cores = 1u << access->core;
    event->other_cores = 1u << other->core;
    calls_chain(checkers, access->core, access->pc, &event->chain);
    return event;
}

__attribute__((noinline)) Event *record(Checkers *checkers, int type, const Access *access, uint32_t address)
{
    return record_pair(checkers, type, access, address, &(Access){0});
}
