/* The entry points of the depthwise layer. Each picks a kernel and forks the team. */
#include "../common/conv.h"

static conv_kernel *kernel_for(const struct DepthWise_Conv_args *args, enum step step)
{
    static conv_kernel *const dense[] = {dw_kernel_forward, dw_kernel_weight_grad, dw_kernel_input_grad};
    static conv_kernel *const padded[] = {dw_kernel_forward_padded, dw_kernel_weight_grad_padded,
                                          dw_kernel_input_grad_padded};
    static conv_kernel *const guarded[] = {dw_kernel_forward_guarded, dw_kernel_weight_grad_guarded,
                                           dw_kernel_input_grad_guarded};
    static conv_kernel *const tuned[] = {dw_kernel_forward_tuned, dw_kernel_weight_grad_tuned,
                                         dw_kernel_input_grad_tuned};

    if (args->implementation == IMPL_TUNED || args->implementation == IMPL_TILED)
        return tuned[step];
    if (args->implementation == IMPL_GUARDED)
        return guarded[step];
    int has_padding = args->Lpad || args->Rpad || args->Upad || args->Dpad;
    int has_gaps = (args->stride_h | args->stride_w | args->dilation_h | args->dilation_w) > 1;
    return has_padding || has_gaps ? padded[step] : dense[step];
}

static void run(const struct DepthWise_Conv_args *args, enum step step)
{
    struct conv conv;
    conv.rows.stride = args->stride_h;
    conv.rows.pad = args->Upad;
    conv.columns.stride = args->stride_w;
    conv.columns.pad = args->Lpad;
    conv.hwc = args->HWC;
    conv.row_dilation = imax(1, args->dilation_h);
    conv.column_dilation = imax(1, args->dilation_w);
    conv.groups = 1;
    conv.depthwise = 1;
    conv.accumulate = 0;
    conv.bias = NULL;
    conv_bind(&conv, step, args->input, args->coeff, args->output);

    if (args->implementation == IMPL_TILED)
        conv_tiled(&conv, step, kernel_for(args, step), args->l1_budget);
    else
        conv_fork(&conv, step, kernel_for(args, step));
}

/* Computes y[c,ho,wo] by convolving each channel of x[c,h,w] with its own filter in w[c,kh,kw]. Only the
 * master core calls it. */
void pulp_conv_dw_fp32_fw_cl(void *args)
{
    run(args, FORWARD);
}

/* Computes the weight gradient dw[c,kh,kw] from x[c,h,w] and dy[c,ho,wo]. Only the master core calls it. */
void pulp_conv_dw_fp32_bw_param_grads_cl(void *args)
{
    run(args, WEIGHT_GRAD);
}

/* Computes the input gradient dx[c,h,w] from dy[c,ho,wo] and w[c,kh,kw]. Only the master core calls it. */
void pulp_conv_dw_fp32_bw_input_grads_cl(void *args)
{
    run(args, INPUT_GRAD);
}

/* Computes the weight gradient dw[c,kh,kw] unless skip_wg_grad is set, then the input gradient dx[c,h,w]
 * unless skip_in_grad is set. Only the master core calls it. */
void pulp_conv_dw_fp32_bw_cl(void *args)
{
    const struct DepthWise_Conv_args *layer = args;
    if (!layer->skip_wg_grad)
        run(layer, WEIGHT_GRAD);
    if (!layer->skip_in_grad)
        run(layer, INPUT_GRAD);
}
