/* expect: undefined-behaviour, wrong prototype: halve */
static float halve(float x) { return x / 2; }
static int twice(int x) { return 2 * x; }
void (*table[])(void) = {(void (*)(void))twice, (void (*)(void))halve};
int main(void)
{
    int sum = 0;
    for (int i = 0; i < 2; i++)
        sum += ((int (*)(int))table[i])(8); /* here */
    return sum != 20;
}
