/* The entry point mm, and the plain matrix product. */
#include "matmul.h"

/* Computes c[n,m] = a[n,k] b[k,m], one element at a time. Every core calls it. */
void matmul_plain(void *arg)
{
    const struct product *p = arg;
    struct range mine = my_share(p->n * p->m);
    int i = mine.first / p->m, j = mine.first % p->m;
    for (int item = mine.first; item < mine.end; item++) {
        float sum = p->accumulate ? (float)p->c[item] : 0;
        for (int k = 0; k < p->k; k++)
            sum +=
                (float)p->a.data[i * p->a.row + k * p->a.column] * p->b.data[k * p->b.row + j * p->b.column];
        p->c[item] = rounded(sum);
        if (++j == p->m)
            j = 0, i++;
    }
}

/* Computes C[N,M] = A[N,K] B[K,M]. With trans_B, B is stored as [M,K]. Every core calls it. */
void mm(void *arg)
{
    const struct matMul_args *args = arg;
    struct matrix b = args->trans_B ? transposed(args->B, args->K) : as_stored(args->B, args->M);
    struct product product = product_of(as_stored(args->A, args->K), b, args->C, args->N, args->K, args->M);
    if (args->implementation == IMPL_PLAIN)
        matmul_plain(&product);
    else
        matmul_tuned(&product);
}
