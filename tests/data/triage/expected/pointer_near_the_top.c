/* expect: undefined-behaviour, pointer overflow */
__attribute__((noinline)) int wraps(char *start)
{
    return start + 100 < start; /* here */
}
volatile unsigned long address = -16;
int main(void) { return !wraps((char *)address); }
