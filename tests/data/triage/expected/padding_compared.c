/* expect: inconclusive, padding */
#include <string.h>
struct key { char kind; int size; };
const struct key wanted = {1, 2};
int main(void)
{
    struct key key = {1, 2};
    return memcmp(&key, &wanted, sizeof key) != 0;
}
