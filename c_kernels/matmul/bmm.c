/* Batched matrix product. A batch of 1 on either side is broadcast. */
#include "matmul.h"

void bmm(const float *a, const float *b, float *c, int n, int k, int m, int batch_a, int batch_b)
{
    /* Against one b, the matrices of a are one tall matrix, which shares out more evenly. */
    int rows = batch_b == 1 ? batch_a * n : n;
    for (int i = 0; i < batch_b; i++) {
        const float *left = batch_a == 1 ? a : a + i * n * k;
        struct product product =
            product_of(as_stored(left, k), as_stored(b + i * k * m, m), c + i * n * m, rows, k, m);
        matmul_tuned(&product);
    }
}
