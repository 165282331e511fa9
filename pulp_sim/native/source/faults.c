/* Judges an access by the bounds of its pointer, and keeps one entry for each fault at each instruction. */
#include "source/source.h"

const SourceBounds *source_local_of(const SourceChecker *checker, const SourceBounds *bounds)
{
    const Word *word =
        bounds->local ? known_word(checker, offset_of(checker->observer.machine, bounds->local, 1)) : NULL;
    return word && word->local.label && word->local.life == bounds->life ? &word->local : NULL;
}

void source_record(SourceChecker *checker, enum SourceFaultType type, const Access *access,
                   const SourceBounds *bounds, bool may_span)
{
    uint32_t place = calls_user_pc(checker->checkers, access->core, access->pc);
    for (SourceFault *each = checker->faults; each != checker->faults + checker->fault_count; each++)
        if (each->place == place && each->type == type && each->bounds.label == bounds->label &&
            each->access.write == access->write && (!may_span || each->access.size == access->size)) {
            each->count++;
            return;
        }
    if (checker->fault_count == MAX_SOURCE_FAULTS)
        return;
    SourceFault *fault = &checker->faults[checker->fault_count++];
    *fault =
        (SourceFault){type, place, 1, checker->checkers->sighting_count, *access, may_span, *bounds, {0}};
    calls_chain(checker->checkers, access->core, access->pc, &fault->chain);
}

void source_check(SourceChecker *checker, const SourceBounds *bounds, const Access *access, bool may_span)
{
    if (!bounds || bounds->label == DISTANCE || !access->size)
        return;
    if (bounds->local && !source_local_of(checker, bounds))
        source_record(checker, SOURCE_DEAD, access, bounds, false);
    else if (!encloses(bounds->start, bounds->size, access->address, access->size))
        source_record(checker, SOURCE_OVERRUN, access, bounds, may_span);
}
