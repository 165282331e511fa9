/* Arrays that grow: a struct with `items`, `count` and `capacity`. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for the item after the first `count`. */
static inline void *with_room(void *items, uint32_t count, uint32_t *capacity, size_t size)
{
    if (count >= *capacity && !(items = realloc(items, (*capacity = 2 * count + 4) * size)))
        abort();
    return items;
}

/* Puts `added` unset items in the place of those from `first` to before `last`, and returns the first. */
static inline void *spliced(void **items, uint32_t *count, uint32_t *capacity, size_t size, uint32_t first,
                            uint32_t last, uint32_t added)
{
    char *bytes = *items = with_room(*items, *count + added, capacity, size);
    if (first + added != last && last != *count)
        memmove(bytes + (first + added) * size, bytes + last * size, (*count - last) * size);
    *count += first + added - last;
    return bytes + first * size;
}

#define SPLICE(vector, first, last, added)                                                                   \
    ((__typeof__((vector)->items))spliced((void **)&(vector)->items, &(vector)->count, &(vector)->capacity,  \
                                          sizeof *(vector)->items, first, last, added))
#define APPEND(vector) SPLICE(vector, (vector)->count, (vector)->count, 1)
#define REMOVE(vector, position) ((void)SPLICE(vector, position, (position) + 1, 0))
