/* Stops a core at a watched access, or at an instruction for which the checkers have a new sighting. */
#include "probes/watched.h"

static void step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t address)
{
    (void)pc;
    Stopper *stopper = (Stopper *)observer;
    stopper->hit = watched_by(stopper->watched, stopper->watched_count, it, address);
    bool has_news = stopper->sighting_count && *stopper->sighting_count > stopper->sightings_seen;
    if ((stopper->hit >= 0 || has_news) && observer->machine->stop == STOP_QUANTUM) {
        stopper->has_stopped = true;
        observer->machine->stop = STOP_OBSERVER;
    }
}

void stopper_open(Stopper *stopper)
{
    stopper->observer = (Observer){.step = step, .interest = TRAIT_ANY};
}
