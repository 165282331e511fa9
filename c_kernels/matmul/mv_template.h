/* mv.c includes this once for each element type, with REAL, SUM, ROUNDED and NAMED set. */

/* Sets each element i of y[count] to the sum of w[i * across + j * along] * x[j] over x[length]. It
 * computes two sums at once, so that they share each load of x. */
SPECIALISED void NAMED(dot_products)(const REAL *w, int across, int along, const REAL *x, REAL *y, int count,
                                     int length)
{
    struct range mine = my_share(count);
    int i = mine.first;
    for (; i + 1 < mine.end; i += 2) {
        SUM first = 0, second = 0;
        for (int j = 0; j < length; j++) {
            first += (SUM)w[i * across + j * along] * x[j];
            second += (SUM)w[(i + 1) * across + j * along] * x[j];
        }
        y[i] = ROUNDED(first);
        y[i + 1] = ROUNDED(second);
    }
    if (i < mine.end) {
        SUM last = 0;
        for (int j = 0; j < length; j++)
            last += (SUM)w[i * across + j * along] * x[j];
        y[i] = ROUNDED(last);
    }
}

/* Sets dw[n,k] to the outer product of dy[n] and x[k]. */
SPECIALISED void NAMED(outer_product)(const REAL *dy, const REAL *x, REAL *dw, int n, int k)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++) {
        SUM scale = dy[i];
        for (int j = 0; j < k; j++)
            dw[i * k + j] = ROUNDED(scale * x[j]);
    }
}
