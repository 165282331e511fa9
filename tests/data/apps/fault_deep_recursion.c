/* No frame is large, but there are many. expect: stack-overflow */
#include "app.h"

__attribute__((noinline)) int depth(int n)
{
    volatile int here = n;
    return n ? depth(n - 1) + here : 0;
}

static void cluster_main(void *arg)
{
    printf("%d\n", depth(200));
}
