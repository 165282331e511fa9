/* expect: source-bug, addresses of objects */
#include <stdint.h>
char tag[1] = {1}, bytes[7] = {2};
char *volatile p = bytes, *volatile q = tag;
int main(void) { return (uintptr_t)p % 4 != 0 || (uintptr_t)q % 4 != 0; }
