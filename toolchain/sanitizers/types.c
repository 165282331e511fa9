/* The run-time half of clang's type sanitizer, cut down: it stops where memory that was last
 * accessed as one type is accessed as another. */
#include <string.h>

#include "report.h"

#define SPAN (4u << 20) /* of L1 and of L2 that is watched */
#define MEMBER 1
#define RECENT 8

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

/* After its tag and a count, a struct lists the type and the offset of each member. */
static int contains(const uintptr_t *outer, const uintptr_t *inner)
{
    for (uintptr_t n = 0; outer != inner && n < outer[1]; n++)
        if (contains((const uintptr_t *)outer[2 + 2 * n], inner))
            return 1;
    return outer == inner;
}

static int in_unrelated_structs(Type *one, Type *other)
{
    if (one->tag != MEMBER || other->tag != MEMBER)
        return 0;
    const uintptr_t *first = (const uintptr_t *)one->base, *second = (const uintptr_t *)other->base;
    int both_structs = (Type *)first != one->parent_or_scalar && (Type *)second != other->parent_or_scalar;
    return both_structs && !contains(first, second) && !contains(second, first);
}

/* Triage reads a vector's lanes as scalars and then calls this. The access that follows has no type for
 * clang, and must not erase the type of the lanes. */
static const volatile void *recent_vectors[RECENT];

void __pulp_sim_vector(const volatile void *address)
{
    static unsigned count;
    recent_vectors[count++ % RECENT] = address;
}

static int is_recent_vector(const void *address)
{
    for (int n = 0; n < RECENT && recent_vectors[n]; n++)
        if (recent_vectors[n] == address)
            return 1;
    return 0;
}

void __tysan_instrument_with_shadow_update(void *address, Type *type, _Bool checked, uint64_t size, int flags)
{
    (void)checked;
    const char *verb = flags & 2 ? "write" : "read";
    Type *now = scalar_of(type);
    if (!now && size > 1 && is_recent_vector(address))
        return;
    for (Type **last = shadow(address); last && size--; *last++ = now ? type : NULL) {
        if (!now || !*last || *last == type)
            continue;
        if (scalar_of(*last) != now)
            REPORT("%s as %s of memory that holds %s", verb, now->name, scalar_of(*last)->name);
        if (in_unrelated_structs(*last, type))
            REPORT("%s through one struct of memory that holds another", verb);
    }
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
