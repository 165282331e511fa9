/* The run-time half of clang's type sanitizer, cut down to scalars: it stops where memory that was last
 * accessed as one type is accessed as another. */
#include <string.h>

#include "report.h"

#define SPAN (4u << 20) /* of L1 and of L2 that is watched */
#define MEMBER 1

/* A MEMBER names the scalar that is accessed. A scalar has one parent, and its name follows. */
typedef const struct Type {
    uintptr_t tag, base;
    const struct Type *parent_or_scalar;
    uintptr_t offset;
    char name[];
} Type;

uintptr_t __tysan_shadow_memory_address, __tysan_app_memory_mask;

static Type **shadow(const void *pointer)
{
    uintptr_t address = (uintptr_t)pointer, offset = address & 0x03ffffff;
    if (address < 0x10000000 || address >= 0x20000000 || offset >= SPAN)
        return NULL;
    return (Type **)0x20000000 + offset + (address >= 0x1c000000 ? SPAN : 0);
}

/* NULL for char, which may alias anything. All pointers count as one type. */
static Type *scalar_of(Type *type)
{
    type = type && type->tag == MEMBER ? type->parent_or_scalar : type;
    if (!type || type->base != 1 || !strcmp(type->name, "omnipotent char"))
        return NULL;
    while (type->parent_or_scalar->base == 1 && scalar_of(type->parent_or_scalar))
        type = type->parent_or_scalar;
    return type;
}

void __tysan_instrument_with_shadow_update(void *address, Type *type, _Bool checked, uint64_t size, int flags)
{
    (void)checked;
    Type *now = scalar_of(type);
    for (Type **last = shadow(address); last && size--; *last++ = now)
        if (now && *last && *last != now)
            REPORT("%s as %s of memory that holds %s", flags & 2 ? "write" : "read", now->name,
                   (*last)->name);
}

/* A new local variable, or memcpy: the memory has no type now. The compiler passes `size` as 32 bits. */
void __tysan_instrument_mem_inst(void *address, void *source, uintptr_t size)
{
    (void)source;
    if (shadow(address))
        memset(shadow(address), 0, size * sizeof(Type *));
}

void __tysan_set_shadow_type(void *address, Type *type, uint64_t size)
{
    (void)address, (void)type, (void)size;
}

void __tysan_init(void)
{
}
