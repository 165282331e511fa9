/* The overrun happens inside the C library, and is the caller's. */
#include "app.h"

PI_L1 char name[10];
static volatile int length = 11;

__attribute__((noinline)) void rename_to(const char *text)
{
    memcpy(name, text, length); /* expect: out-of-bounds */
}

static void cluster_main(void *arg)
{
    rename_to("convolution");
}
