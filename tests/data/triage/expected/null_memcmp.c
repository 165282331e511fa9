/* expect: undefined-behaviour, NULL passed */
#include <string.h>
__attribute__((noinline)) int matches(const char *name, unsigned length)
{
    int same = !memcmp("conv", name, length); /* here */
    return name == NULL ? 2 : same;
}
const char *volatile none;
volatile unsigned zero;
int main(void) { return matches(none, zero) != 2; }
