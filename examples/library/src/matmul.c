#include "layers.h"

/* Computes C[N,M] = A[N,K] B[K,M], two terms at a time. The fault: for an odd K, there is no second term. */
void mm(void *matMul_args)
{
    const struct matMul_args *a = matMul_args;
    for (int i = pi_core_id(); i < a->N; i += NUM_CORES)
        for (int j = 0; j < a->M; j++) {
            float sum = 0;
            for (int k = 0; k < a->K; k += 2) {
                sum += a->A[i * a->K + k] * a->B[k * a->M + j];
                sum += a->A[i * a->K + k + 1] * a->B[(k + 1) * a->M + j];
            }
            a->C[i * a->M + j] = sum;
        }
}
