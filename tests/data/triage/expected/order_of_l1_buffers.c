/* expect: source-bug, addresses of objects */
#include "pmsis.h"
PI_L1 float input[4], output[4];
int main(void) { return (uintptr_t)input > (uintptr_t)output; }
