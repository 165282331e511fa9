/* The first access of a turn to a word is not settled, but it is nearly always in order. This is the short
 * way through the checkers for that case. Every engine tries it first, and translated code calls it directly.
 */
#pragma once

#include "checkers/races.h"
#include "checkers/settled.h"

#define EVERY_BYTE 0x01010101u

/* For an aligned word, with no undefined value in a register. `slot` is that of the user's instruction. If
 * any checker could have something to say, it changes nothing and returns false. `value` is what a store
 * writes. */
INLINE bool pass_word(Checkers *checkers, uint32_t slot, uint32_t offset, bool write, uint32_t value)
{
    uint32_t marks, old, unwritten = (UNDEFINED | COPIED) * EVERY_BYTE;
    __builtin_memcpy(&marks, checkers->shadow + offset, 4);
    uint32_t ignored = OUTPUT * EVERY_BYTE | (write ? unwritten : WRITABLE * EVERY_BYTE);
    if (UNLIKELY((marks & ~ignored) != (READABLE | write * WRITABLE) * EVERY_BYTE || !checkers->has_shortcut))
        return false;
    bool unchanged = false;
    if (checkers->parallel && marks & WRITABLE * EVERY_BYTE) {
        __builtin_memcpy(&old, checkers->observer.machine->memory + offset, 4);
        unchanged = write && old == value && !(marks & UNDEFINED * EVERY_BYTE);
        if (!races_pass_word(checkers->races, offset / 4, slot, write, unchanged))
            return false;
    } else if (write && marks & OUTPUT * EVERY_BYTE) {
        return false;
    }
    if (write && marks & unwritten)
        __builtin_memcpy(checkers->shadow + offset, &(uint32_t){marks & ~unwritten}, 4);
    if (!unchanged)
        settle(checkers, offset, 4, write, marks & OUTPUT * EVERY_BYTE);
    return true;
}
