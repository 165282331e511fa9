"""Random programs whose functions pass a pointer around in many ways, and then use it at a given index."""
# ruff: noqa: E501 (a line of C is easier to read whole)

import random
from typing import NamedTuple

PRELUDE = """#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#define APART __attribute__((noinline))
#define HIDE(x) __asm__("" : "+r"(x))
struct box { char kind; short spare; int *pointer; int rest[3]; };
struct __attribute__((packed)) odd { char first; int *pointer; };
volatile int zero = 0, one = 1, sink;
int *volatile handed;
APART int *pass(int *p) { HIDE(p); return p; }
APART int *ninth(int a, int b, int c, int d, int e, int f, int g, int h, int *p) { sink = a + b + c + d + e + f + g + h; return p; }
APART int *last(int count, ...) { va_list list; int *p = 0; va_start(list, count); while (count--) p = va_arg(list, int *); va_end(list); return p; }
APART struct box boxed(int *p) { struct box b = {1, 2, p, {0, 0, 0}}; return b; }
APART int *unboxed(struct box b) { return b.pointer; }
APART int *unpacked(const struct odd *o) { return o->pointer; }
APART void by_bytes(volatile char *to, const char *from, int size) { while (size--) *to++ = *from++; }
APART void by_halves(volatile short *to, const volatile short *from) { to[0] = from[0]; to[1] = from[1]; }
APART int *walk(int *p, int steps) { while (steps--) { p++; HIDE(p); } return p; }
APART uint64_t widened(int *p) { return (uint64_t)(uintptr_t)p << 32 | 7; }
APART int sum_back(const int *end, int n) { int sum = 0; while (n--) sum += *--end; return sum; }
"""
PMSIS = """#include "pmsis.h"
#include "pulp_sim_arena.h"
PI_L1 int arena[1024], *near_table[2];
PI_L2 int *far_table[2];
static void hand_over(void *p) { if (pi_core_id() == 5) handed = p; }
"""

# Each leaves `p` as it was. `q` points to another object.
ROUTES = [
    "p = pass(p);",
    "handed = p; p = handed;",
    "p = ninth(1, 2, 3, 4, 5, 6, 7, zero, p);",
    "p = last(3, q, q, p);",
    "p = unboxed(boxed(p));",
    "{ struct odd o = {1, p}; p = unpacked(&o); }",
    "{ int *r = q; by_bytes((char *)&r, (char *)&p, 4 * one); p = *(int *volatile *)&r; }",
    "{ union { int *p; short s[2]; } volatile from = {p}, to; by_halves(to.s, from.s); p = to.p; }",
    "{ int *table[3] = {q, p, q}; p = table[one]; }",
    "{ uintptr_t u = (uintptr_t)p + 100000; HIDE(u); p = (int *)(u - 100000 * one); }",
    "{ intptr_t distance = (intptr_t)p - (intptr_t)q; HIDE(distance); p = (int *)((intptr_t)q + distance); }",
    "{ uintptr_t link = (uintptr_t)p ^ (uintptr_t)q; HIDE(link); p = (int *)(link ^ (uintptr_t)q); }",
    "{ uintptr_t u = (uintptr_t)p | one; HIDE(u); p = (int *)(u & ~(uintptr_t)3); }",
    "{ uintptr_t u = (uintptr_t)p; HIDE(u); p = (int *)(u + (-u & (3 * one))); }",
    "{ uintptr_t m = -(uintptr_t)one; HIDE(m); p = (int *)(((uintptr_t)p & m) | ((uintptr_t)q & ~m)); }",
    "{ uintptr_t u = ~(uintptr_t)p; HIDE(u); p = (int *)~u; }",
    "{ uintptr_t u = (uintptr_t)p * (3 * one); HIDE(u); p = (int *)(u - ((uintptr_t)p << 1)); }",
    "p = (int *)((uintptr_t)p * one + (uintptr_t)q * zero);",
    "p = one ? p : q;",
    "p = walk(p, 5 * one) - 5;",
    "p = (int *)(uintptr_t)(widened(p) >> 32);",
    "{ union { int *p; float f; } u = {p}; volatile float f = u.f; u.f = f; p = u.p; }",
    "p += pass(q + 1) - q - 1;",
    "p += ((uintptr_t)q & 3) + (p == q);",
]
PMSIS_ROUTES = [
    "{ struct box from = boxed(p), to; memcpy(&to, &from, sizeof to * one); p = to.pointer; }",
    "{ int *table[3] = {q, p, q}; memmove(table + 1, table, 8 * one); p = table[2]; }",
    "pi_cl_team_fork(8, hand_over, p); p = handed;",
    "{ pi_cl_dma_cmd_t c; far_table[1] = p; pi_cl_dma_cmd((uint32_t)far_table, (uint32_t)near_table, 8, PI_CL_DMA_DIR_EXT2LOC, &c); pi_cl_dma_cmd_wait(&c); p = near_table[1]; }",
]
# Right uses of both objects, which give the optimiser reason to reach one from the other.
LOOPS = [
    "for (int i = 0; i < 8 * one; i++) q[i] = p[i] + 1;",
    "for (int i = 8 * one; i--;) q[7 - i] += p[i];",
    "for (int i = 300; i < 300 + 4 * one; i++) q[i - 300] = p[2 * (i - 300)];",
    "for (int *from = p, *to = q; from != p + 8; from++) *to++ = *from;",
    "sink = sum_back(p + N, 8 * one) + sum_back(q + 8, 8 * one);",
    "for (int i = 0; i < 4 * one; i++) (i & 1 ? p : q)[i] = i;",
    "for (int i = 0; i < N; i++) p[i] = one; for (int i = 0; i < 8; i++) q[i] = one;",
]
USES = ["p[index] = 1;", "sink = p[index];", "((char *)p)[4 * index + 1] = 1;", "p[index] += one;"]
# The definition outside the function, and the address inside it.
STATICS = [
    ("int {name}[{n}];", "{name}"),
    ("static int {name}[{n}] = {{1, 2}};", "{name}"),
    ('__attribute__((section(".data_l1"))) int {name}[{n}];', "{name}"),
    ("int {name}[{n}]; int *volatile {name}_end = {name} + {n};", "{name}_end - {n}"),
]
OTHERS = [
    ("", "pi_cl_l1_malloc(0, 4 * {n})"),
    ("", "malloc(4 * {n})"),
    ("", 'PULP_SIM_BUFFER("{name}", arena + {at}, 4 * {n})'),
    ("", "{argument}"),
]


class Function(NamedTuple):
    """It is `void name(int index, int *first, int *second)`. `first` has `length` elements, and `second` 8."""

    name: str
    length: int
    line: int  # where it uses the index


def program(seed, functions, *, has_pmsis=True):
    """The text, and its functions."""
    rng, lines, made = random.Random(seed), (PRELUDE + PMSIS * has_pmsis).splitlines(), []
    for number in range(functions):
        length, starts = rng.choice([8, 9, 16, 64, 300]), []
        for name, n, at, argument in (f"a{number}", length, 8, "first"), (f"b{number}", 8, 0, "second"):
            definition, start = rng.choice(STATICS + OTHERS * has_pmsis)
            lines.append(definition.format(name=name, n=n))
            starts.append(start.format(name=name, n=n, at=at, argument=argument))
        steps = rng.choices(ROUTES + PMSIS_ROUTES * 2 * has_pmsis, k=rng.randrange(5))
        steps += rng.choices(LOOPS, k=rng.randrange(3))
        rng.shuffle(steps)
        lines += [
            f"APART void use{number}(int index, int *first, int *second) {{ enum {{ N = {length} }};",
            f"int *p = {starts[0]}, *q = {starts[1]};",
            "for (int i = 0; i < N; i++) p[i] = zero;",
            "for (int i = 0; i < 8; i++) q[i] = zero;",
            *steps,
            rng.choice(USES),
            "sink = *(volatile int *)p + *(volatile int *)q; }",
        ]
        made.append(Function(f"use{number}", length, len(lines) - 1))
    return "\n".join(lines) + "\n", made
