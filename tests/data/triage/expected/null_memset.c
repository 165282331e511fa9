/* expect: undefined-behaviour, NULL passed */
__attribute__((noinline)) int clear(int *gradient, unsigned size)
{
    __builtin_memset(gradient, 0, size); /* here */
    if (!gradient)
        return -1;
    return gradient[0];
}
int *volatile none;
volatile unsigned zero;
int main(void) { return clear(none, zero) != -1; }
