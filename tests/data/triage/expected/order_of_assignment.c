/* expect: source-bug, order of evaluation */
int next, out[4];
static int take(void) { return next++; }
static int same(int x) { return x; }
int main(void)
{
    out[3] = same(1) + same(2);
    out[take()] = take(); /* here */
    return out[1] != 0 || out[0] != 0;
}
