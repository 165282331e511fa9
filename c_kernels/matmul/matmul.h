/* The matrix product behind mm, bmm, pointwise and conv2d by im2col. */
#pragma once

#include "../common/share.h"
#include "../kernels.h"

/* The numbers are strides, in elements. */
struct matrix {
    const float *data;
    int row, column;
};

/* c[n,m] = a[n,k] b[k,m], where c is packed. */
struct product {
    struct matrix a, b;
    float *c;
    int n, k, m;
    int accumulate; /* add to c */
};

/* Workers that take a struct product. */
void matmul_plain(void *product);
void matmul_tuned(void *product);

/* A packed matrix with rows of `width`, read as it is or as its transpose. */
static inline struct matrix as_stored(const float *data, int width)
{
    return (struct matrix){data, width, 1};
}

static inline struct matrix transposed(const float *data, int width)
{
    return (struct matrix){data, 1, width};
}

static inline struct product product_of(struct matrix a, struct matrix b, float *c, int n, int k, int m)
{
    return (struct product){a, b, c, n, k, m, 0};
}
