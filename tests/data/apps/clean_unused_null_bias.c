/* The bias is loaded before the test for it. warns: null-load */
#include "app.h"

struct blob { float *data; };
static volatile struct blob *volatile bias;
static volatile int use_bias;

static void cluster_main(void *arg)
{
    float *data = bias->data;
    status = use_bias ? (int)data[0] : 0;
}
