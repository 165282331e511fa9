/* Sound C in many forms. The checks that rewrite a program must leave its result as it is. */
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct big {
    int a[9];
};
struct ff {
    float x, y;
};
struct fi {
    float x;
    int y;
};
struct cc {
    char a, b;
};
struct bf {
    unsigned a : 3;
    int b : 5;
    _Bool c : 1;
    enum { P, Q } e : 2;
} bf = {3, -2, 1, Q};
typedef float pair __attribute__((vector_size(8)));
union u {
    v2s v;
    int i;
    v4s b;
};
static int id(int x)
{
    return x;
}
static struct big mk(int x)
{
    struct big b = {{id(x), [3] = id(2) + id(x)}};
    return b;
}
static int use(struct big b, int i)
{
    return b.a[i];
}
static struct ff sw(struct ff p)
{
    return (struct ff){p.y, p.x};
}
static struct fi fi(struct fi p, struct cc c)
{
    p.y += c.a;
    return p;
}
static int sum(int n, ...)
{
    va_list ap;
    va_start(ap, n);
    int s = 0;
    while (n--)
        s += id(va_arg(ap, int)) + id(0);
    va_end(ap);
    return s;
}
static double dsum(double a, ...)
{
    return a;
}
int kr(a, b)
char a;
float b;
{
    return a + (int)b;
}
static int cmp(const void *a, const void *b)
{
    return *(int *)a - *(int *)b;
}
static pair vadd(pair a, pair b)
{
    return a + b;
}
static bool yes(bool b, short s, unsigned char c, long long l)
{
    return b && s && c && l;
}
static float complex cm(float complex a)
{
    return a * a;
}
static int *ptr(int *p)
{
    return p;
}
static void nothing(void)
{
}
__attribute__((const)) static int sq(int x)
{
    int t[2] = {x, x};
    return t[0] * t[1];
}
int (*const table[])(int) = {id, sq};
const char *names[] = {"a", "b é"};
int zero[300], grid[3][4];
double dd = 2;
static struct {
    int z;
} anon;
int main(void)
{
    static int *sp = &zero[1] + 2;
    int n = id(4), vla[n], m[n][n], a[4] = {3, 1, 2, 0};
    register int r = 2;
    float (*f)(float) = fabsf;
    struct big (*g)(int) = mk;
    bool (*h)(bool, short, unsigned char, long long) = yes;
    struct fi (*k)(struct fi, struct cc) = fi;
    int (*pf)(const char *, ...) = printf;
    pair (*va)(pair, pair) = vadd;
    double (*ds)(double, ...) = dsum;
    vla[id(1)] = id(2);
    m[id(1)][id(2)] = vla[1] + id(1);
    grid[id(1)][n - 2] += id(m[1][2]);
    assert(grid[1][2] == 3);
    assert(use(g(1), id(3)) + mk(2).a[id(0)] == 5);
    bf.a = id(bf.a) + bf.b + bf.c + id(bf.e);
    assert(bf.a + id(0) == 3 && bf.e + id(r) == 3);
    r += id(1) + r;
    qsort(a, n, sizeof a[id(0)], cmp);
    assert(*ptr(a + 1) + ptr(a)[id(2)] == 3);
    assert(ptr(a + 3) - ptr(a) == 3);
    assert(sw(sw((struct ff){id(1), 2})).x == f(-1));
    assert(k((struct fi){1, id(2)}, (struct cc){1, 2}).y == 3);
    assert(sum(id(2), id(1), n) == 5 && kr(1, 2.0) == 3 && h(1, 2, 3, id(4)) && ds(1.0, 2.0) == 1);
    pair p = {1, 2}, ps[2];
    ps[id(0)] = va(p, vadd(p, p));
    p[id(1)] = id(5);
    ps[1] = p;
    ps[1] += p;
    assert(ps[0][1] == 6 && ps[1][1] == 10);
    union u u;
    u.v = (v2s){1, 0};
    assert(u.i == 1 && u.b[0] == 1);
    assert(crealf(cm(2) + cm(id(1))) == 5);
    n ? nothing() : nothing();
    assert((id(0) + n ?: id(3)) + table[id(1)](n) == 20);
    switch (id(1) + n) {
    case 2 + 3:
        break;
    default:
        return 1;
    }
    assert(({
               int q = id(1);
               q + id(n);
           }) + n ==
           9);
    char buf[8];
    memcpy(buf, names[id(1)], strlen(names[1]) + id(1));
    pf("%s %f\n", buf, dd * sqrtf(id(4)));
    void *l = &&end;
    *sp = anon.z + id(1);
    goto *l;
end:
    return __builtin_expect(id(zero[3]) != id(1), 0);
}
