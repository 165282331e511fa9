/* expect: source-bug, addresses of objects */
__attribute__((noinline)) int above(void *p, void *q) { return (char *)p > (char *)q; }
int main(void)
{
    int small[2] = {0}, large[8] = {0};
    return !above(small, large);
}
