/* Each CASE is right, or so common that the compilers keep it working. */
#include <stdarg.h>

#include "cases.h"

struct layer { float bias[8], scale[8]; int count; };
struct padded { char c; int n; short tail[3]; };
struct old { int n; float data[1]; };
struct zero { int n; float data[0]; };
struct flexible { int n; float data[]; };
struct outer { int before; struct layer inner; int after; };

PI_L1 static struct layer norm, layers[3];
PI_L1 static float grid[4][4];
PI_L2 static float far[64];

static void fill(float *to, int n) { while (n--) *to++ = 1; }
static float sum_back(const float *end, int n) { float s = 0; while (n--) s += *--end; return s; }
static void transfer(void *local, int bytes, int direction)
{
    pi_cl_dma_cmd_t command;
    pi_cl_dma_cmd((uint32_t)far, (uint32_t)local, bytes, direction, &command);
    pi_cl_dma_cmd_wait(&command);
}

CASE(trailing_arrays)
{
    void *block = pi_l1_malloc(NULL, 64);
    fill(((struct old *)block)->data, 8);
    ((struct old *)block)->data[eight] = ((struct zero *)block)->data[5] + ((struct flexible *)block)->data[5];
    pi_l1_free(NULL, block, 64);
    union { struct old header; char room[64]; } local;
    fill(local.header.data, 15);
}
CASE(ends) { float a[8]; fill(a, 8); sink = sum_back(&a[eight], 8) + sum_back(&norm.bias[8], 8); }
CASE(counted_from_one) { float a[8], *p = a - 1; for (int i = 1; i <= 8; i++) p[i] = i; }
CASE(container_of)
{
    struct outer o = {0};
    float *scale = o.inner.scale;
    struct layer *l = (struct layer *)((char *)scale - offsetof(struct layer, scale));
    l->count = l->bias[7];
    sink = ((struct outer *)((uintptr_t)l - offsetof(struct outer, inner)))->after;
    struct layer copy = *l;
    *l = copy;
    ((struct layer *)norm.bias)->scale[7] = 1;
}
CASE(several_fields)
{
    memset(norm.bias, 0, sizeof norm.bias + sizeof norm.scale);
    memset(norm.bias, 0, sizeof norm);
    memset(&norm, 0, eight * 8);
    memset(layers[0].bias, 0, sizeof layers);
    memcpy(far, norm.scale, sizeof norm - offsetof(struct layer, scale));
    memset(norm.bias, 0, (char *)&norm.count - (char *)norm.bias);
    transfer(norm.bias, sizeof norm, PI_CL_DMA_DIR_EXT2LOC);
    struct { float x, y, z; } point;
    memset(&point.x, 0, 12);
    fill(&point.x, 3);
    fill((float *)&norm, 16);
}
CASE(flat_walks)
{
    float t[3][4], v[eight][2];
    struct { float m[2][2]; } s;
    fill(&t[0][0], 12), fill(t[0], 12), fill((float *)t, 12), fill(t[1], 8), fill(&v[0][0], 16);
    fill(grid[0], 16), fill(&grid[1][0], 12), fill(s.m[0], 4);
    sink = *(t[0] + eight) + (&t[0][0])[eight] + sum_back(&t[2][4], 12) + (&far[eight * 2])[eight];
    int n = eight;
    float w[2][n];
    fill(&w[0][0], 2 * n);
    sink = (&w[0][0])[n] + (&w[0][1])[n] + w[1][n - 1];
}
CASE(assigned_to_itself) { struct layer *a = &norm, *b = layers; b = a; *a = *b; memcpy(far, far + 8, 32); }
CASE(no_bytes) { float a[2]; memcpy(a + 2, a + 2, eight - 8); memset(a + 2, 0, 0); }
static struct padded passed(struct padded p) { return p; }
CASE(partly_set)
{
    struct padded a, b;
    a.c = 1;
    b = passed(a);
    struct { char c; short s; } small, other;
    small.c = 1;
    other = small;
    struct { unsigned low : 3, high : 5; } bits;
    bits.low = 1;
    v2s pair;
    pair[0] = 1, pair[1] = 2;
    union { uint32_t word; uint8_t bytes[4]; } u;
    u.bytes[0] = 1;
    if (b.c && other.c && bits.low && pair[1] && (u.word & 1))
        sink = 1;
}
CASE(never_read) { int unused; (void)unused; float later; sink = sizeof later; later = 1; sink = later; }
CASE(set_by_others)
{
    float a[4], x;
    int n;
    transfer(a, sizeof a, PI_CL_DMA_DIR_EXT2LOC), transfer(&x, 4, PI_CL_DMA_DIR_EXT2LOC);
    memcpy(&n, a, 4);
    char text[8];
    snprintf(text, sizeof text, "%d", 123456789);
    printf("%s %d %g %g", text, n, x, a[3]);
    transfer(a, sizeof a, PI_CL_DMA_DIR_LOC2EXT);
}
CASE(jumps)
{
    switch (eight) { float t[2]; int n; case 8: n = 1; fill(t, 2); sink = t[n]; }
    int passes = 0;
    goto inside;
    { float u[2]; inside: fill(u, 2); }
again:;
    float w[2];
    fill(w, 2);
    if (++passes < 3)
        goto again;
    for (int i = 1; i < 4; i++) { float v[i]; fill(v, i); if (i == 2) continue; sink = v[0]; }
}
CASE(distances)
{
    float a[8], b[8];
    fill(a, 8), fill(b, 8);
    intptr_t bytes = (intptr_t)b - (intptr_t)a;
    *(float *)((intptr_t)(a + 1) + bytes) = a[b - a + 2] + a[far - a] + norm.bias[norm.scale - norm.bias];
    float *end = a + 8;
    sink = b[end - a - 1] + *(float *)(((uintptr_t)a + 15) & ~15u) + *(eight ? a : b);
}
static float deep(float *above, int depth) { float own[2] = {*above}; return depth ? deep(own, depth - 1) : *own; }
CASE(large_frames) { float x = 1; sink = deep(&x, 100); }
static void own_part(void *all) { float own[2]; fill(own, 2); ((float *)all)[pi_core_id()] = own[1]; }
CASE(shared_local) { float all[8]; pi_cl_team_fork(8, own_part, all); pi_cl_team_fork(8, own_part, all); }
static float added(int n, ...) { va_list l; va_start(l, n); float s = va_arg(l, float *)[n]; va_end(l); return s; }
CASE(variadic) { float a[2] = {1, 2}; sink = added(1, a); }
static inline __attribute__((always_inline)) float inlined(int n) { float t[4]; fill(t, 4); return t[n]; }
CASE(inlined_twice) { sink = inlined(1) + inlined(3) + ({ float t[2] = {1, 2}; t[1]; }); }
CASE(names_of_assembly) { int hi = 0, lo = 0, *été = &hi; __asm__("lui %0, %%hi(far)" : "=r"(lo) : "m"(*été)); }

inline int twice(int x) { return 2 * x; }
CASE(inline_without_static) { sink = twice(eight); }

void nowhere(void), pi_nowhere(void);
static int debugging;
CASE(dead_references) { if (debugging) nowhere(), pi_nowhere(); }

struct job { int n; float *from; float results[8]; };
static void copy_the_job(void *shared)
{
    struct job own = *(struct job *)shared;
    ((struct job *)shared)->results[pi_core_id()] = own.from[own.n];
}
CASE(unused_part_of_a_copy) { float x[2] = {1, 2}; pi_cl_team_fork(8, copy_the_job, &(struct job){1, x}); }
