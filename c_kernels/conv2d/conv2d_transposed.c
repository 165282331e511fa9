/* The transposed convolution, in CHW. It is the adjoint of the conv2d that takes y[cout,ho,wo] to x[cin,h,w]
 * with w[cin,cout,kh,kw], so its forward step is that layer's input gradient, and the reverse. */
#include "../common/conv.h"

struct job {
    struct conv adjoint;
    real_t *bias; /* or its gradient; NULL if there is none */
};

static void forward(void *arg)
{
    struct job *job = arg;
    const struct conv *conv = &job->adjoint;
    conv2d_input_grad_tuned(&job->adjoint);
    if (!job->bias)
        return;
    pi_cl_team_barrier();
    struct range mine = my_share(conv->x.channel);
    for (int o = 0; o < conv->cin; o++)
        for (int at = mine.first; at < mine.end; at++)
            put(pixel(&conv->x, o, 0, at), job->bias[o], 1);
}

static void weight_grad(void *arg)
{
    struct job *job = arg;
    const struct conv *conv = &job->adjoint;
    conv2d_weight_grad_tuned(&job->adjoint);
    struct range mine = my_share(job->bias ? conv->cin : 0);
    for (int o = mine.first; o < mine.end; o++) {
        float sum = 0;
        for (int at = 0; at < conv->x.channel; at++)
            sum += *pixel(&conv->x, o, 0, at);
        job->bias[o] = rounded(sum);
    }
}

static void input_grad(void *arg)
{
    struct job *job = arg;
    conv2d_forward_tuned(&job->adjoint);
}

static void run(const struct Transp_Conv2D_args *args, enum step step, void (*work)(void *))
{
    struct job job = {.adjoint = {.rows = {.stride = args->stride_h, .pad = args->inUpad},
                                  .columns = {.stride = args->stride_w, .pad = args->inLpad}}};
    conv_bind(&job.adjoint, step, args->output, args->coeff, args->input);
    job.adjoint.x.data = step == FORWARD ? args->output->data : args->output->diff;
    job.adjoint.y.data = step == INPUT_GRAD ? args->input->diff : args->input->data;
    if (args->USE_BIASES)
        job.bias = step == FORWARD ? args->bias->data : args->bias->diff;
    pi_cl_team_fork(NUM_CORES, work, &job);
}

/* Computes y[cout,ho,wo] from x[cin,h,w] and w[cin,cout,kh,kw], and adds the bias b[cout] if there is one.
 * Only the master core calls it. */
void pulp_transp_conv2d_fp32_fw_cl(void *args)
{
    run(args, FORWARD, forward);
}

/* Computes dw[cin,cout,kh,kw] from x[cin,h,w] and dy[cout,ho,wo], and db[cout] if there is a bias. Only the
 * master core calls it. */
void pulp_transp_conv2d_fp32_bw_param_grads_cl(void *args)
{
    run(args, WEIGHT_GRAD, weight_grad);
}

/* Computes dx[cin,h,w] from dy[cout,ho,wo] and w[cin,cout,kh,kw]. Only the master core calls it. */
void pulp_transp_conv2d_fp32_bw_input_grads_cl(void *args)
{
    run(args, INPUT_GRAD, input_grad);
}

/* Computes both gradients, unless skip_wg_grad or skip_in_grad turns one off. Only the master core calls it.
 */
void pulp_transp_conv2d_fp32_bw_cl(void *args)
{
    const struct Transp_Conv2D_args *layer = args;
    if (!layer->skip_wg_grad)
        pulp_transp_conv2d_fp32_bw_param_grads_cl(args);
    if (!layer->skip_in_grad)
        pulp_transp_conv2d_fp32_bw_input_grads_cl(args);
}
