/* A column of a wide matrix goes on for one more row. */
#include "app.h"

PI_L1 volatile float matrix[4][256], after[256];
static volatile float *volatile column = &matrix[0][200];

static void cluster_main(void *arg)
{
    for (int i = 0; i <= 4; i++)
        column[i * 256] = after[0]; /* expect: out-of-bounds */
}
