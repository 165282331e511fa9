/* The fully connected layer. Each entry point forks the team. */
#include "../common/share.h"
#include "../kernels.h"

static void forward(void *arg)
{
    const struct Linear_args *args = arg;
    mv_float32(args->coeff->data, args->input->data, args->output->data, args->output->dim, args->input->dim);
    if (!args->use_biases)
        return;
    pi_cl_team_barrier();
    struct range mine = my_share(args->output->dim);
    for (int o = mine.first; o < mine.end; o++)
        args->output->data[o] = rounded((float)args->output->data[o] + args->bias->data[o]);
}

static void weight_grad(void *arg)
{
    const struct Linear_args *args = arg;
    mv_outer_float32(args->output->diff, args->input->data, args->coeff->diff, args->output->dim,
                     args->input->dim);
    if (!args->use_biases)
        return;
    struct range mine = my_share(args->output->dim);
    for (int o = mine.first; o < mine.end; o++)
        args->bias->diff[o] = args->output->diff[o];
}

static void input_grad(void *arg)
{
    const struct Linear_args *args = arg;
    mv_transposed_float32(args->coeff->data, args->output->diff, args->input->diff, args->output->dim,
                          args->input->dim);
}

/* Computes y[cout] = w[cout,cin] x[cin], plus b[cout] with use_biases. Only the master core calls it. */
void pulp_linear_fp32_fw_cl(void *args)
{
    pi_cl_team_fork(NUM_CORES, forward, args);
}

/* Computes the weight gradient dw[cout,cin] as the outer product of dy[cout] and x[cin]. With use_biases,
 * it also copies dy to the bias gradient db[cout]. Only the master core calls it. */
void pulp_linear_fp32_bw_param_grads_cl(void *args)
{
    pi_cl_team_fork(NUM_CORES, weight_grad, args);
}

/* Computes the input gradient dx[cin] by multiplying dy[cout] by the transpose of w[cout,cin]. Only the
 * master core calls it. */
void pulp_linear_fp32_bw_input_grads_cl(void *args)
{
    pi_cl_team_fork(NUM_CORES, input_grad, args);
}

/* Computes the weight gradient dw[cout,cin] unless skip_wg_grad is set, then the input gradient dx[cin]
 * unless skip_in_grad is set. Only the master core calls it. */
void pulp_linear_fp32_bw_cl(void *args)
{
    const struct Linear_args *layer = args;
    if (!layer->skip_wg_grad)
        pulp_linear_fp32_bw_param_grads_cl(args);
    if (!layer->skip_in_grad)
        pulp_linear_fp32_bw_input_grads_cl(args);
}
