int sum(const int *x, int n)
{
    int total = 0;
    while (n--)
        total += x[n]; /* here */
    return total;
}
