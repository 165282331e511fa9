/* expect: undefined-behaviour, false `pure` attribute: draw writes state */
static unsigned state = 1;
static void step(void)
{
    state = state * 5 + 1; /* here */
}
__attribute__((const, noinline)) unsigned square(unsigned x) { return x * x; }
__attribute__((pure, noinline)) unsigned draw(void)
{
    step();
    return state;
}
int main(void)
{
    unsigned first = draw(), second = draw();
    return square(first) == square(second);
}
