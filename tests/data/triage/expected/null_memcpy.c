/* expect: undefined-behaviour, NULL passed */
#include <string.h>
float saved[4];
__attribute__((noinline)) int keep(const float *bias, unsigned count)
{
    memcpy(saved, bias, count * sizeof(float)); /* here */
    return bias ? 1 : 0;
}
const float *volatile none;
volatile unsigned zero;
int main(void) { return keep(none, zero); }
