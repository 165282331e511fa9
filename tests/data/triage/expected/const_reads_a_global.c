/* expect: undefined-behaviour, false `const` attribute: gain reads level */
int level = 1;
__attribute__((const, noinline)) int gain(int x)
{
    return x * level; /* here */
}
int main(void)
{
    int before = gain(3);
    level = 2;
    return before + gain(3) != 9;
}
