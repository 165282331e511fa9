/* expect: source-bug, `char` is unsigned here */
int x[4] = {1, 2, 3, 4};
int main(void)
{
    int sum = 0, steps = 0;
    for (char i = 3; i >= 0 && steps++ < 8; i--)
        sum += x[(int)i];
    return sum != 10 || steps != 4;
}
