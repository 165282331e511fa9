/* expect: source-bug, order of evaluation */
int cursor;
__attribute__((noinline)) int advance(void) { return cursor += 10; }
int main(void)
{
    int sum = cursor + advance(); /* here */
    return sum != 10;
}
