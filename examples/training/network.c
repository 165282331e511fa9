/* A small depthwise-separable CNN. train.py owns the tensors and their shapes. */
#include "kernels.h"
#include "pmsis.h"

struct network {
    struct blob image, conv, relu1, depthwise, pointwise, relu2, pool, logits;
    struct blob conv_w, conv_b, depthwise_w, pointwise_w, linear_w, linear_b;
    float *target, *loss;
    float rate;
};

#define SAME_SIZE .stride_h = 1, .stride_w = 1, .Upad = 1, .Dpad = 1, .Lpad = 1, .Rpad = 1

/* The image needs no gradient. */
static struct Conv2D_args conv_layer(struct network *net)
{
    return (struct Conv2D_args){.input = &net->image,
                                .coeff = &net->conv_w,
                                .bias = &net->conv_b,
                                .output = &net->conv,
                                .USE_BIASES = 1,
                                .skip_in_grad = 1,
                                SAME_SIZE};
}

static struct DepthWise_Conv_args depthwise_layer(struct network *net)
{
    return (struct DepthWise_Conv_args){
        .input = &net->relu1, .coeff = &net->depthwise_w, .output = &net->depthwise, SAME_SIZE};
}

static struct PointWise_Conv_args pointwise_layer(struct network *net)
{
    return (struct PointWise_Conv_args){
        .input = &net->depthwise, .coeff = &net->pointwise_w, .output = &net->pointwise};
}

static struct Linear_args linear_layer(struct network *net)
{
    return (struct Linear_args){.input = &net->pool,
                                .coeff = &net->linear_w,
                                .bias = &net->linear_b,
                                .output = &net->logits,
                                .use_biases = 1};
}

static struct pool_shape halving(const struct blob *input)
{
    return (struct pool_shape){input->C, input->H, input->W, .kh = 2, .kw = 2, .sh = 2, .sw = 2};
}

/* The layers fork the team themselves. Every core must call the other kernels, so the next five functions
 * are run through a fork. */

static void activate(void *arg)
{
    struct network *net = arg;
    relu(net->conv.data, net->relu1.data, net->conv.dim);
}

static void activate_backward(void *arg)
{
    struct network *net = arg;
    relu_input_grad(net->conv.data, net->relu1.diff, net->conv.diff, net->conv.dim);
}

static void activate_and_pool(void *arg)
{
    struct network *net = arg;
    struct pool_shape shape = halving(&net->relu2);
    relu(net->pointwise.data, net->relu2.data, net->pointwise.dim);
    pi_cl_team_barrier();
    maxpool(net->relu2.data, net->pool.data, &shape);
}

static void activate_and_pool_backward(void *arg)
{
    struct network *net = arg;
    struct pool_shape shape = halving(&net->relu2);
    maxpool_input_grad(net->relu2.data, net->pool.diff, net->relu2.diff, &shape);
    pi_cl_team_barrier();
    relu_input_grad(net->pointwise.data, net->relu2.diff, net->pointwise.diff, net->pointwise.dim);
}

static void update(void *arg)
{
    struct network *net = arg;
    struct blob *weights[] = {&net->conv_w,      &net->conv_b,   &net->depthwise_w,
                              &net->pointwise_w, &net->linear_w, &net->linear_b};
    for (unsigned i = 0; i < sizeof weights / sizeof *weights; i++)
        sgd(weights[i]->data, weights[i]->diff, net->rate, weights[i]->dim);
}

void forward(struct network *net)
{
    struct Conv2D_args conv = conv_layer(net);
    struct DepthWise_Conv_args depthwise = depthwise_layer(net);
    struct PointWise_Conv_args pointwise = pointwise_layer(net);
    struct Linear_args linear = linear_layer(net);

    pulp_conv2d_fp32_fw_cl(&conv);
    pi_cl_team_fork(NUM_CORES, activate, net);
    pulp_conv_dw_fp32_fw_cl(&depthwise);
    pulp_conv_pw_fp32_fw_cl(&pointwise);
    pi_cl_team_fork(NUM_CORES, activate_and_pool, net);
    pulp_linear_fp32_fw_cl(&linear);
    softmax_cross_entropy(net->logits.data, net->target, net->loss, net->logits.dim);
}

static void backward(struct network *net)
{
    struct Conv2D_args conv = conv_layer(net);
    struct DepthWise_Conv_args depthwise = depthwise_layer(net);
    struct PointWise_Conv_args pointwise = pointwise_layer(net);
    struct Linear_args linear = linear_layer(net);

    softmax_cross_entropy_input_grad(net->logits.data, net->target, net->logits.diff, net->logits.dim);
    pulp_linear_fp32_bw_cl(&linear);
    pi_cl_team_fork(NUM_CORES, activate_and_pool_backward, net);
    pulp_conv_pw_fp32_bw_cl(&pointwise);
    pulp_conv_dw_fp32_bw_cl(&depthwise);
    pi_cl_team_fork(NUM_CORES, activate_backward, net);
    pulp_conv2d_fp32_bw_cl(&conv);
}

void train_step(struct network *net)
{
    forward(net);
    backward(net);
    pi_cl_team_fork(NUM_CORES, update, net);
}
