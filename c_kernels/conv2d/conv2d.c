/* The entry points of the conv2d layer. Each picks a kernel and forks the team. */
#include "../common/conv.h"

static void run(const struct Conv2D_args *args, enum step step)
{
    static conv_kernel *const plain[] = {conv2d_forward_plain, conv2d_weight_grad_plain,
                                         conv2d_input_grad_plain};
    static conv_kernel *const tuned[] = {conv2d_forward_tuned, conv2d_weight_grad_tuned,
                                         conv2d_input_grad_tuned};

    struct conv conv;
    conv.rows.stride = args->stride_h;
    conv.rows.pad = args->Upad;
    conv.columns.stride = args->stride_w;
    conv.columns.pad = args->Lpad;
    conv.hwc = args->HWC;
    conv.row_dilation = imax(1, args->dilation_h);
    conv.column_dilation = imax(1, args->dilation_w);
    conv.groups = imax(1, args->groups);
    conv.depthwise = conv.accumulate = 0;
    conv.bias = NULL;
    if (args->USE_BIASES && step != INPUT_GRAD)
        conv.bias = step == FORWARD ? args->bias->data : args->bias->diff;
    conv_bind(&conv, step, args->input, args->coeff, args->output);

    conv_kernel *kernel = args->implementation == IMPL_PLAIN ? plain[step] : tuned[step];
    int groups = conv.groups;
    if (groups == 1 && args->implementation == IMPL_TILED) {
        conv_tiled(&conv, step, kernel, args->l1_budget);
    } else if (groups == 1 && args->USE_IM2COL && !is_dilated(&conv)) {
        conv2d_by_im2col(&conv, step, args);
    } else if (groups == 1) {
        conv_fork(&conv, step, kernel);
    } else { /* a group is not packed in HWC, as the DMA would need it, so groups are never tiled */
        for (conv_first_group(&conv); groups > 0; groups--, conv_next_group(&conv))
            conv_fork(&conv, step, kernel);
    }
}

/* Computes y[cout,ho,wo] by convolving x[cin,h,w] with w[cout,cin,kh,kw], and adds the bias b[cout] if
 * there is one. Only the master core calls it. */
void pulp_conv2d_fp32_fw_cl(void *args)
{
    run(args, FORWARD);
}

/* Computes the weight gradient dw[cout,cin,kh,kw] from x[cin,h,w] and dy[cout,ho,wo], and the bias
 * gradient db[cout] if there is a bias. Only the master core calls it. */
void pulp_conv2d_fp32_bw_param_grads_cl(void *args)
{
    run(args, WEIGHT_GRAD);
}

/* Computes the input gradient dx[cin,h,w] from dy[cout,ho,wo] and w[cout,cin,kh,kw]. Only the master core
 * calls it. */
void pulp_conv2d_fp32_bw_input_grads_cl(void *args)
{
    run(args, INPUT_GRAD);
}

/* Computes the weight gradient dw[cout,cin,kh,kw] unless skip_wg_grad is set, then the input gradient
 * dx[cin,h,w] unless skip_in_grad is set. Only the master core calls it. */
void pulp_conv2d_fp32_bw_cl(void *args)
{
    const struct Conv2D_args *layer = args;
    if (!layer->skip_wg_grad)
        run(layer, WEIGHT_GRAD);
    if (!layer->skip_in_grad)
        run(layer, INPUT_GRAD);
}
