/* expect: undefined-behaviour, pointer overflow */
__attribute__((noinline)) int wraps(float *start, int count)
{
    return start + count < start; /* here */
}
float pool[16];
volatile int count = 0x3c000000;
int main(void) { return !wraps(pool, count); }
