/* expect: undefined-behaviour, past the end of x */
/* GCC drops this read even at -O0, which does not make it an invention of clang. */
int x[4], *volatile start = x;
volatile int i = 4;
int main(void)
{
    int at = i, *p = start;
    if (p[at]) { /* here */
    }
    return 0;
}
