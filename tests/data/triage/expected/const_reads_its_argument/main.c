/* expect: undefined-behaviour, false `const` attribute: sum reads through a pointer */
#define NO_EFFECTS __attribute__((__const__))
int sum(const int *x, int n) NO_EFFECTS;
int x[2] = {1, 2};
int main(void)
{
    int before = sum(x, 2);
    x[0] = 5;
    return before + sum(x, 2) != 10;
}
