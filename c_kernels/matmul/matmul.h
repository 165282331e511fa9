/* The matrix product that mm, bmm, pointwise and the im2col form of conv2d all use. */
#pragma once

#include "../common/share.h"
#include "../kernels.h"

/* `row` and `column` are strides, counted in elements. */
struct matrix {
    const real_t *data;
    int row, column;
};

/* The arguments of c[n,m] = a[n,k] b[k,m], where c is packed. */
struct product {
    struct matrix a, b;
    real_t *c;
    int n, k, m;
    int accumulate; /* add to c */
};

/* These take a struct product. Every core calls them. */
void matmul_plain(void *product);
void matmul_tuned(void *product);

/* These describe a packed matrix whose rows have `width` elements, as it is stored or transposed. */
static inline struct matrix as_stored(const real_t *data, int width)
{
    return (struct matrix){data, width, 1};
}

static inline struct matrix transposed(const real_t *data, int width)
{
    return (struct matrix){data, 1, width};
}

static inline struct product product_of(struct matrix a, struct matrix b, real_t *c, int n, int k, int m)
{
    return (struct product){a, b, c, n, k, m, 0};
}
