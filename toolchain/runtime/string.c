/* These functions access exactly the bytes that they are given. Faster versions read whole words past the
 * end of a string, which the checkers would report. */
#include <stdint.h>
#include <string.h>

typedef uint32_t __attribute__((may_alias)) word;

static inline void copy_upwards(char *to, const char *from, size_t size)
{
    char *end = to + size;
    if (((uintptr_t)to | (uintptr_t)from) % sizeof(word) == 0)
        for (char *last = end - size % sizeof(word); to != last; to += sizeof(word), from += sizeof(word))
            *(word *)to = *(const word *)from;
    while (to != end)
        *to++ = *from++;
}

void *memcpy(void *to, const void *from, size_t size)
{
    copy_upwards(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        copy_upwards(to, from, size);
    else
        while (size--)
            ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *block, int value, size_t size)
{
    char *to = block, *end = to + size;
    if ((uintptr_t)to % sizeof(word) == 0)
        for (char *last = end - size % sizeof(word); to != last; to += sizeof(word))
            *(word *)to = (uint8_t)value * 0x01010101u;
    while (to != end)
        *to++ = (char)value;
    return block;
}

int memcmp(const void *left, const void *right, size_t size)
{
    for (const unsigned char *l = left, *r = right; size--; l++, r++)
        if (*l != *r)
            return *l - *r;
    return 0;
}

int bcmp(const void *left, const void *right, size_t size)
{
    return memcmp(left, right, size);
}

void *memchr(const void *block, int wanted, size_t size)
{
    for (const char *at = block; size--; at++)
        if (*at == (char)wanted)
            return (void *)at;
    return NULL;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int strncmp(const char *left, const char *right, size_t size)
{
    for (; size--; left++, right++)
        if (*left != *right || !*left)
            return (unsigned char)*left - (unsigned char)*right;
    return 0;
}

int strcmp(const char *left, const char *right)
{
    return strncmp(left, right, SIZE_MAX);
}

char *strchr(const char *text, int wanted)
{
    return memchr(text, wanted, strlen(text) + 1);
}

char *strcpy(char *to, const char *from)
{
    return memcpy(to, from, strlen(from) + 1);
}

char *stpcpy(char *to, const char *from)
{
    return strcpy(to, from) + strlen(from);
}

char *strncpy(char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = *from ? *from++ : 0;
    return to;
}

char *strcat(char *to, const char *from)
{
    strcpy(to + strlen(to), from);
    return to;
}
