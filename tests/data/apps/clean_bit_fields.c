/* Setting a bit-field loads the rest of its word, which nothing has written. */
#include "app.h"

struct mode { unsigned hwc : 1, stride : 3, unused : 20; };

static void cluster_main(void *arg)
{
    volatile struct mode mode;
    mode.stride = 2;
    status = mode.stride != 2;
}
