/* The pointwise (1x1) convolution. Each step forks the team on one matrix product. The weights are
 * [cout,cin] in CHW and [cin,cout] in HWC. */
#include "../matmul/matmul.h"

static void multiply(struct matrix a, struct matrix b, real_t *c, int n, int k, int m)
{
    struct product product = product_of(a, b, c, n, k, m);
    pi_cl_team_fork(NUM_CORES, matmul_tuned, &product);
}

/* Computes y[cout,h,w] by multiplying each pixel of x[cin,h,w] by w[cout,cin]. Only the master core calls
 * it. */
void pulp_conv_pw_fp32_fw_cl(void *arg)
{
    const struct PointWise_Conv_args *args = arg;
    int cin = args->input->C, cout = args->output->C, pixels = args->input->H * args->input->W;
    real_t *x = args->input->data, *w = args->coeff->data, *y = args->output->data;
    if (args->HWC)
        multiply(as_stored(x, cin), as_stored(w, cout), y, pixels, cin, cout);
    else
        multiply(as_stored(w, cin), as_stored(x, pixels), y, cout, cin, pixels);
}

/* Computes the weight gradient dw[cout,cin] from x[cin,h,w] and dy[cout,h,w]. Only the master core calls
 * it. */
void pulp_conv_pw_fp32_bw_param_grads_cl(void *arg)
{
    const struct PointWise_Conv_args *args = arg;
    int cin = args->input->C, cout = args->output->C, pixels = args->input->H * args->input->W;
    real_t *x = args->input->data, *dw = args->coeff->diff, *dy = args->output->diff;
    if (args->HWC)
        multiply(transposed(x, cin), as_stored(dy, cout), dw, cin, pixels, cout);
    else
        multiply(as_stored(dy, pixels), transposed(x, pixels), dw, cout, pixels, cin);
}

/* Computes the input gradient dx[cin,h,w] from dy[cout,h,w] and w[cout,cin]. Only the master core calls
 * it. */
void pulp_conv_pw_fp32_bw_input_grads_cl(void *arg)
{
    const struct PointWise_Conv_args *args = arg;
    int cin = args->input->C, cout = args->output->C, pixels = args->input->H * args->input->W;
    real_t *dx = args->input->diff, *w = args->coeff->data, *dy = args->output->diff;
    if (args->HWC)
        multiply(as_stored(dy, cout), transposed(w, cout), dx, pixels, cout, cin);
    else
        multiply(transposed(w, cin), as_stored(dy, pixels), dx, cin, cout, pixels);
}

/* Computes the weight gradient dw[cout,cin] unless skip_wg_grad is set, then the input gradient
 * dx[cin,h,w] unless skip_in_grad is set. Only the master core calls it. */
void pulp_conv_pw_fp32_bw_cl(void *arg)
{
    const struct PointWise_Conv_args *args = arg;
    if (!args->skip_wg_grad)
        pulp_conv_pw_fp32_bw_param_grads_cl(arg);
    if (!args->skip_in_grad)
        pulp_conv_pw_fp32_bw_input_grads_cl(arg);
}
