/* Locks on the test-and-set alias. A load through the alias makes its bytes a lock, and accesses to a lock do
 * not race. What a core did before it stored to one is ordered before what another does after finding it
 * free. */
#include "checkers/checkers.h"

struct Lock {
    uint32_t offset;
    bool is_flag; /* see flags.c */
    Clock clock;
};

/* A pointer that runs away through the alias makes a lock of every word, so there may be many. */
static struct Lock *lock_at(Checkers *checkers, uint32_t offset)
{
    if (!checkers->lock_numbers && !(checkers->lock_numbers = calloc(4 * checkers->words, sizeof(uint32_t))))
        abort();
    uint32_t *number = &checkers->lock_numbers[offset];
    if (*number < checkers->lock_count && checkers->locks[*number].offset == offset)
        return &checkers->locks[*number];
    *number = checkers->lock_count;
    checkers->locks =
        with_room(checkers->locks, checkers->lock_count, &checkers->lock_capacity, sizeof(struct Lock));
    checkers->locks[checkers->lock_count] = (struct Lock){.offset = offset};
    return &checkers->locks[checkers->lock_count++];
}

void locks_test_and_set(Checkers *checkers, const Access *access)
{
    struct Lock *lock = lock_at(checkers, access->offset);
    if (!(checkers->shadow[access->offset] & LOCK)) /* an earlier one may have had this place */
        *lock = (struct Lock){.offset = access->offset};
    bool is_free = false;
    checkers->has_locked = true;
    for (uint32_t at = access->offset; at < access->offset + access->size; at++) {
        is_free |= machine_of(checkers)->memory[at] != 0xff;
        checkers->shadow[at] |= LOCK;
    }
    unsettle(checkers, access->offset, access->size);
    if (is_free)
        races_acquire(checkers, access->core, lock->clock);
}

void locks_add_flag(Checkers *checkers, Flag flag)
{
    if (checkers->shadow[flag.offset] & LOCK)
        return;
    *lock_at(checkers, flag.offset) = (struct Lock){.offset = flag.offset, .is_flag = true};
    for (uint32_t at = flag.offset; at < flag.offset + flag.size; at++)
        checkers->shadow[at] |= LOCK;
}

bool locks_access(Checkers *checkers, const Access *access)
{
    struct Lock *lock = lock_at(checkers, access->offset);
    bool is_polled = lock->is_flag && flags_is_poll(checkers, access);
    if (is_polled)
        races_acquire(checkers, access->core, lock->clock);
    return lock->is_flag && !is_polled;
}

void locks_release(Checkers *checkers, const Access *access)
{
    races_release(checkers, access->core, lock_at(checkers, access->offset)->clock);
}
