/* Padding is forgotten, and the window starts at -1. */
#include "app.h"

float before[4], image[16];
static volatile int first = -1;

static void cluster_main(void *arg)
{
    printf("%d\n", (int)(((volatile float *)image)[first] + before[0])); /* expect: out-of-bounds */
}
