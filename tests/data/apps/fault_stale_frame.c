/* A local array is read, and holds what an earlier call left there. */
#include "app.h"

__attribute__((noinline)) int taps(int fill)
{
    volatile int window[8];
    for (int i = 0; i < fill; i++)
        window[i] = i;
    return window[5]; /* expect: uninitialised */
}

static volatile int all = 8, some = 4;

static void cluster_main(void *arg)
{
    int first = taps(all);
    printf("%d\n", first + taps(some));
}
