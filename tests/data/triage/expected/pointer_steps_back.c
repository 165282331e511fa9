/* expect: undefined-behaviour, pointer overflow */
__attribute__((noinline)) int underflows(short *end, unsigned count)
{
    return &end[-(int)count] > end; /* here */
}
short pool[16];
volatile unsigned count = 0x20000000;
int main(void) { return !underflows(pool + 16, count); }
