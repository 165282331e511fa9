/* expect: undefined-behaviour, pointer overflow */
__attribute__((noinline)) int is_ahead(char *start, unsigned length)
{
    return start + length > start; /* here */
}
char pool[64];
volatile unsigned length = 0x90000000u;
int main(void) { return !is_ahead(pool, length); }
