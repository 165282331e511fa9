#include "matmul.h"

void matmul_tuned(void *arg)
{
    matmul_plain(arg);
}
