/* expect: undefined-behaviour, pointer overflow */
__attribute__((noinline)) int fits(char *start, char *end, unsigned length)
{
    if (start + length < start) /* here */
        return 0;
    return start + length <= end;
}
char pool[64];
volatile unsigned length = 0xfffffff0u;
int main(void) { return fits(pool, pool + 64, length); }
