/* Locks on the test-and-set alias. A load through the alias makes its bytes a lock, and accesses to a lock do
 * not race. What a core did before it stored to one is ordered before what another does after finding it
 * free. */
#include "checkers/checkers.h"

struct Lock {
    uint32_t offset;
    Clock clock;
};

static struct Lock *lock_at(Checkers *checkers, uint32_t offset)
{
    for (uint32_t n = 0; n < checkers->lock_count; n++)
        if (checkers->locks[n].offset == offset)
            return &checkers->locks[n];
    checkers->locks =
        with_room(checkers->locks, checkers->lock_count, &checkers->lock_capacity, sizeof(struct Lock));
    checkers->locks[checkers->lock_count] = (struct Lock){.offset = offset};
    return &checkers->locks[checkers->lock_count++];
}

void locks_test_and_set(Checkers *checkers, const Access *access)
{
    struct Lock *lock = lock_at(checkers, access->offset);
    if (!(checkers->shadow[access->offset] & LOCK)) /* an earlier one may have had this place */
        memset(lock->clock, 0, sizeof lock->clock);
    bool is_free = false;
    for (uint32_t at = access->offset; at < access->offset + access->size; at++) {
        is_free |= machine_of(checkers)->memory[at] != 0xff;
        checkers->shadow[at] |= LOCK;
    }
    unsettle(checkers, access->offset, access->size);
    if (is_free)
        races_acquire(checkers, access->core, lock->clock);
}

void locks_release(Checkers *checkers, const Access *access)
{
    races_release(checkers, access->core, lock_at(checkers, access->offset)->clock);
}
