/* mv.c includes this once for each element type, with REAL and NAMED set. */

/* Sets each element i of y[count] to the sum of w[i * across + j * along] * x[j] over x[length]. It
 * computes two sums at once, so that they share each load of x. */
SPECIALISED void NAMED(dot_products)(const REAL *w, int across, int along, const REAL *x, REAL *y, int count,
                                     int length)
{
    struct range mine = my_share(count);
    int i = mine.first;
    for (; i + 1 < mine.end; i += 2) {
        REAL first = 0, second = 0;
        for (int j = 0; j < length; j++) {
            first += w[i * across + j * along] * x[j];
            second += w[(i + 1) * across + j * along] * x[j];
        }
        y[i] = first;
        y[i + 1] = second;
    }
    if (i < mine.end) {
        REAL last = 0;
        for (int j = 0; j < length; j++)
            last += w[i * across + j * along] * x[j];
        y[i] = last;
    }
}

/* Computes y[n] = w[n,k] x[k]. Every core calls it. */
void NAMED(mv)(const REAL *w, const REAL *x, REAL *y, int n, int k)
{
    NAMED(dot_products)(w, k, 1, x, y, n, k);
}

/* Computes dx[k] by multiplying dy[n] by the transpose of w[n,k]. Every core calls it. */
void NAMED(mv_transposed)(const REAL *w, const REAL *dy, REAL *dx, int n, int k)
{
    NAMED(dot_products)(w, 1, k, dy, dx, k, n);
}

/* Computes dw[n,k] as the outer product of dy[n] and x[k]. Every core calls it. */
void NAMED(mv_outer)(const REAL *dy, const REAL *x, REAL *dw, int n, int k)
{
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++) {
        REAL scale = dy[i];
        for (int j = 0; j < k; j++)
            dw[i * k + j] = scale * x[j];
    }
}
