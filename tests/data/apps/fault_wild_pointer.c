/* An index in bytes is scaled twice. */
#include "app.h"

PI_L1 float x[4];
static volatile int offset = 1 << 24;

static void cluster_main(void *arg)
{
    printf("%d\n", (int)((volatile float *)x)[offset]); /* expect: out-of-bounds */
}
