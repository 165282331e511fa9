/* An unset field matters only if it happens to be 1. */
#include "app.h"

struct options { int rows, transposed; };

__attribute__((noinline)) int count(volatile struct options *options)
{
    return options->transposed == 1 ? 0 : options->rows; /* expect: uninitialised */
}

static void cluster_main(void *arg)
{
    struct options options;
    options.rows = 3;
    printf("%d\n", count(&options));
}
