/* The SDK's printf. The host formats the text, because the guest's stacks are too small for that. */
#define _POSIX_C_SOURCE 200809L

#include <locale.h>
#include <stdio.h>

#include "cluster/cluster.h"

#define MOST_DIGITS 9
#define NONE (-1)

typedef struct {
    Cluster *cluster;
    int core;
    uint32_t next; /* the address of the next variable argument */
} Call;

typedef struct {
    char flags[8];
    int width, precision, bits;
    char kind;
} Directive;

/* It gives 0 if the argument lies outside the memories, which ends the run. */
static uint64_t take(Call *call, uint32_t size)
{
    uint64_t value = 0;
    uint32_t address = round_up(call->next, size);
    const uint8_t *bytes =
        memory_borrow(call->cluster->machine, call->core, (Pointer){address, 0}, size, false);
    call->next = address + size;
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static Pointer take_pointer(Call *call)
{
    Machine *machine = call->cluster->machine;
    uint32_t address = take(call, 4);
    return (Pointer){address,
                     has_ended(machine) ? 0 : tags_at(machine, reach(machine, call->next - 4, 4, false))};
}

static char *extend(Call *call, uint32_t size)
{
    Text *text = &call->cluster->console.formatted;
    charge_copy(call->cluster->machine, size);
    return SPLICE(text, text->count, text->count, size); /* with room for one more byte */
}

static void add_padded(Call *call, const Directive *directive, const char *text, uint32_t size)
{
    uint32_t width = (uint32_t)directive->width > size ? (uint32_t)directive->width : size;
    char *field = memset(extend(call, width), ' ', width);
    memcpy(field + (strchr(directive->flags, '-') ? 0 : width - size), text, size);
}

#define ADD_NUMBER(call, directive, length, value)                                                           \
    do {                                                                                                     \
        char format[24], *field = extend(call, 0);                                                           \
        snprintf(format, sizeof format, "%%%s*.*" length "%c", (directive)->flags, (directive)->kind);       \
        const Text *text = &(call)->cluster->console.formatted;                                              \
        uint32_t room = text->capacity - text->count;                                                        \
        int size = snprintf(field, room, format, (directive)->width, (directive)->precision, value);         \
        field = extend(call, size > 0 ? size : 0);                                                           \
        if (size > 0 && (uint32_t)size >= room)                                                              \
            snprintf(field, size + 1, format, (directive)->width, (directive)->precision, value);            \
    } while (0)

static void add_flag(Directive *directive, char flag)
{
    if (!strchr(directive->flags, flag))
        directive->flags[strlen(directive->flags)] = flag;
}

static void add_integer(Call *call, Directive *directive)
{
    int spare = 64 - directive->bits;
    uint64_t top = take(call, directive->bits == 64 ? 8 : 4) << spare;
    bool is_signed = directive->kind == 'd' || directive->kind == 'i';
    if (directive->kind == 'p' && !top)
        return add_padded(call, directive, "0x0", 3);
    if (directive->kind == 'p') {
        add_flag(directive, '#');
        directive->kind = 'x';
    }
    ADD_NUMBER(call, directive, "ll", is_signed ? (long long)top >> spare : (long long)(top >> spare));
}

static void add_float(Call *call, const Directive *directive)
{
    static _Thread_local locale_t plain; /* the process's own may have a decimal comma */
    plain = plain ? plain : newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    union {
        uint64_t bits;
        double value;
    } number = {take(call, 8)};
    locale_t callers = uselocale(plain);
    ADD_NUMBER(call, directive, "", number.value);
    uselocale(callers);
}

static void add_string(Call *call, const Directive *directive)
{
    Pointer string = take_pointer(call);
    uint32_t size = directive->precision < 0 ? FIELD_LIMIT : directive->precision;
    if (!string.address)
        return add_padded(call, directive, "(null)", 6);
    const char *text = memory_borrow_string(call->cluster->machine, call->core, string, &size);
    if (text)
        add_padded(call, directive, text, size);
}

static void store_count(Call *call, const Directive *directive)
{
    uint64_t count = call->cluster->console.formatted.count;
    uint8_t *bytes =
        memory_borrow(call->cluster->machine, call->core, take_pointer(call), directive->bits / 8, true);
    if (bytes)
        memcpy(bytes, &count, directive->bits / 8);
}

static void expand(Call *call, Directive *directive)
{
    char kind = directive->kind;
    if (kind && strchr("diuoxXp", kind))
        add_integer(call, directive);
    else if (kind && strchr("fFeEgG", kind))
        add_float(call, directive);
    else if (kind == 's')
        add_string(call, directive);
    else if (kind == 'c')
        add_padded(call, directive, &(char){take(call, 4)}, 1);
    else if (kind == 'n')
        store_count(call, directive);
    else /* the SDK prints one that it lacks, such as %a, and takes no argument */
        add_padded(call, &(Directive){0}, (char[]){'%', kind}, kind == '%' ? 1 : 2);
}

static bool skip(const char **at, const char *end, char wanted)
{
    return *at < end && **at == wanted && ++*at;
}

static int64_t amount(Call *call, const char **at, const char *end)
{
    if (skip(at, end, '*'))
        return (int32_t)take(call, 4);
    int64_t value = 0;
    for (int digits = 0; digits < MOST_DIGITS && *at < end && '0' <= **at && **at <= '9'; digits++)
        value = 10 * value + (*(*at)++ - '0');
    return value;
}

/* `at` is just past the %. Returns where the directive ends, or NULL if the format ends inside it. */
static const char *parse(Call *call, const char *at, const char *end, Directive *directive)
{
    for (; at < end && *at && strchr("-+ #0", *at); at++)
        add_flag(directive, *at);
    int64_t width = amount(call, &at, end), precision = skip(&at, end, '.') ? amount(call, &at, end) : NONE;
    if (width < 0)
        add_flag(directive, '-');
    directive->width = llabs(width) < FIELD_LIMIT ? llabs(width) : FIELD_LIMIT;
    directive->precision = precision < 0 ? NONE : precision < FIELD_LIMIT ? precision : FIELD_LIMIT;
    directive->bits = 32;
    if (skip(&at, end, 'h'))
        directive->bits = skip(&at, end, 'h') ? 8 : 16;
    else if (skip(&at, end, 'l'))
        directive->bits = skip(&at, end, 'l') ? 64 : 32;
    else
        skip(&at, end, 'z');
    if (at == end)
        return NULL;
    directive->kind = *at;
    return at + 1;
}

bool printf_format(Cluster *cluster, int core, uint32_t format, uint32_t values)
{
    Machine *machine = cluster->machine;
    Call call = {cluster, core, values};
    uint32_t size = FIELD_LIMIT;
    const char *at =
        memory_borrow_string(machine, core, (Pointer){format, machine->cores[core].argument_tags[0]}, &size);
    if (!at)
        return false;
    cluster->console.formatted.count = 0;
    for (const char *end = at + size; !has_ended(machine);) {
        const char *percent = memchr(at, '%', end - at), *next = NULL;
        Directive directive = {0};
        charge_request(machine);
        if (percent)
            next = parse(&call, percent + 1, end, &directive);
        add_padded(&call, &(Directive){0}, at, (next ? percent : end) - at);
        if (next)
            expand(&call, &directive);
        if (!console_has_room(cluster, core, cluster->console.formatted.count) || !(at = next))
            break;
    }
    return !has_ended(machine);
}
