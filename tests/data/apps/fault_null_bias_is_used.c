/* What is loaded through NULL reaches the output. */
#include "app.h"

static float *volatile bias;

static void cluster_main(void *arg)
{
    float sum = 2.0f + bias[1]; /* expect: out-of-bounds */
    printf("%f\n", sum);
}
