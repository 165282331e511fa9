/* The interface of the kernel library. docs/kernels.md describes it, and the comment on each function's
 * definition gives its tensors' shapes.
 *
 * Those shapes are written for the CHW layout: x[c,h,w] is the input and y[c,ho,wo] the output. In HWC, an
 * image is [h,w,c] and conv2d's weights are [cout,kh,kw,cin]. The gradient of a tensor t is called dt, and
 * has the same shape. Every function overwrites its outputs. */
#pragma once

/* A tensor (`data`) and its gradient (`diff`). A step reads only the pointers that it needs. */
struct blob {
    float *data, *diff;
    int dim, W, H, C;
};

enum implementation {
    IMPL_TUNED,   /* the fastest kernel that supports the shape */
    IMPL_PLAIN,   /* simple loops that follow the formula */
    IMPL_TILED,   /* for tensors in L2; uses at most l1_budget bytes of L1, or with 0 all that is free */
    IMPL_GUARDED, /* depthwise only: bounds tests in the inner loop */
};

struct Conv2D_args {
    struct blob *input, *coeff, *bias, *output;
    int Lpad, Rpad, Upad, Dpad, stride_h, stride_w;
    float *i2c_buffer, *bt_buffer;
    int skip_wg_grad, skip_in_grad;
    int HWC, USE_BIASES, USE_IM2COL, USE_DMA_IM2COL;
    enum implementation implementation;
    int l1_budget;
};

struct DepthWise_Conv_args {
    struct blob *input, *coeff, *output;
    int stride_h, stride_w, Lpad, Rpad, Upad, Dpad;
    int skip_wg_grad, skip_in_grad;
    int HWC;
    enum implementation implementation;
    int l1_budget;
};

struct PointWise_Conv_args {
    struct blob *input, *coeff, *output;
    float *transpose_buffer; /* unused: the matrix product reads a transpose in place */
    int skip_wg_grad, skip_in_grad;
    int HWC;
};

struct Linear_args {
    struct blob *input, *coeff, *bias, *output;
    int skip_wg_grad, skip_in_grad;
    int use_biases;
};

struct im2col_args {
    struct blob *input, *c, *output; /* c is the blob of the weights, which gives the kernel size */
    float *pBuffer;
    int Lpad, Rpad, Upad, Dpad;
    int mod; /* 0 unfolds input->data; 1 unfolds output->diff, with a patch for each input pixel */
    int stride_w, stride_h;
    int HWC, USE_DMA;
};

/* The arguments of C[N,M] = A[N,K] B[K,M]. With trans_B, B is stored as [M,K]. */
struct matMul_args {
    float *A, *B, *C;
    int N, M, K;
    int trans_B;
    enum implementation implementation;
    int l1_budget;
};

/* The shape of an input in CHW, and the size (kh, kw) and stride (sh, sw) of the pooling window. */
struct pool_shape {
    int c, h, w, kh, kw, sh, sw;
};

/* Only the master core calls these functions, and they fork the team themselves. bw_cl computes both
 * gradients, unless skip_wg_grad or skip_in_grad turns one off. */
void pulp_conv2d_fp32_fw_cl(void *Conv2D_args);
void pulp_conv2d_fp32_bw_param_grads_cl(void *Conv2D_args);
void pulp_conv2d_fp32_bw_input_grads_cl(void *Conv2D_args);
void pulp_conv2d_fp32_bw_cl(void *Conv2D_args);

void pulp_conv_dw_fp32_fw_cl(void *DepthWise_Conv_args);
void pulp_conv_dw_fp32_bw_param_grads_cl(void *DepthWise_Conv_args);
void pulp_conv_dw_fp32_bw_input_grads_cl(void *DepthWise_Conv_args);
void pulp_conv_dw_fp32_bw_cl(void *DepthWise_Conv_args);

void pulp_conv_pw_fp32_fw_cl(void *PointWise_Conv_args);
void pulp_conv_pw_fp32_bw_param_grads_cl(void *PointWise_Conv_args);
void pulp_conv_pw_fp32_bw_input_grads_cl(void *PointWise_Conv_args);
void pulp_conv_pw_fp32_bw_cl(void *PointWise_Conv_args);

void pulp_linear_fp32_fw_cl(void *Linear_args);
void pulp_linear_fp32_bw_param_grads_cl(void *Linear_args);
void pulp_linear_fp32_bw_input_grads_cl(void *Linear_args);
void pulp_linear_fp32_bw_cl(void *Linear_args);

void mm_tiled(void *matMul_args);

/* All NUM_CORES cores call the functions from here to sgd. The output is complete after the next barrier
 * or join. */
void pulp_im2col_fp32(void *im2col_args);
void pulp_im2row_fp32(void *im2col_args);

void mm(void *matMul_args);
void bmm(const float *a, const float *b, float *c, int n, int k, int m, int batch_a, int batch_b);

/* For a matrix w[n,k], these compute y = w x, dw = dy x^T, and dx = w^T dy. */
void mv_float32(const float *w, const float *x, float *y, int n, int k);
void mv_outer_float32(const float *dy, const float *x, float *dw, int n, int k);
void mv_transposed_float32(const float *w, const float *dy, float *dx, int n, int k);
void mv_float64(const double *w, const double *x, double *y, int n, int k);
void mv_outer_float64(const double *dy, const double *x, double *dw, int n, int k);
void mv_transposed_float64(const double *w, const double *dy, double *dx, int n, int k);

/* y may be the same tensor as inputs[0]. */
void scaled_sum(const float *const *inputs, const float *scales, int count, float *y, int n);

void relu(const float *x, float *y, int n);
void relu_input_grad(const float *x, const float *dy, float *dx, int n);

void maxpool(const float *x, float *y, const struct pool_shape *shape);
void maxpool_input_grad(const float *x, const float *dy, float *dx, const struct pool_shape *shape);
void avgpool(const float *x, float *y, const struct pool_shape *shape);
void avgpool_input_grad(const float *dy, float *dx, const struct pool_shape *shape);

void sgd(float *w, const float *dw, float rate, int n);

/* The losses of an output x[n] against a target t[n]. They run on the one core that calls them. */
void softmax_cross_entropy(const float *x, const float *t, float *loss, int n);
void softmax_cross_entropy_input_grad(const float *x, const float *t, float *dx, int n);
void mse(const float *x, const float *t, float *loss, int n);
void mse_input_grad(const float *x, const float *t, float *dx, int n);
