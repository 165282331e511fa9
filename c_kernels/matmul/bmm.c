/* The batched matrix product. */
#include "matmul.h"

/* Computes c[batch,n,m] = a[batch_a,n,k] b[batch_b,k,m], one product for each index of the batch. A batch
 * size of 1 on either side is broadcast. Every core calls it. */
void bmm(const real_t *a, const real_t *b, real_t *c, int n, int k, int m, int batch_a, int batch_b)
{
    /* With a single b, the matrices of a form one tall matrix, which divides more evenly among the cores. */
    int rows = batch_b == 1 ? batch_a * n : n;
    for (int i = 0; i < batch_b; i++) {
        const real_t *left = batch_a == 1 ? a : a + i * n * k;
        struct product product =
            product_of(as_stored(left, k), as_stored(b + i * k * m, m), c + i * n * m, rows, k, m);
        matmul_tuned(&product);
    }
}
