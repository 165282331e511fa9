/* expect: inconclusive, bit-field of a 64-bit type */
struct { unsigned long long count : 40; } timer = {0xffffffffff};
int main(void) { return timer.count + 1 == 0; }
