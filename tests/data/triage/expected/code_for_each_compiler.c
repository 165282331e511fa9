/* expect: inconclusive, predefined macros */
#ifdef __clang__
#define UNROLL 4
#else
#define UNROLL 3
#endif
int main(void) { return 8 % UNROLL; }
