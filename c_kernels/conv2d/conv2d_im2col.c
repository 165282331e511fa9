/* conv2d as im2col followed by a matrix product. Each patch becomes a column in CHW and a row in HWC, so
 * that the product comes out in the layer's layout. */
#include "../common/conv.h"
#include "../matmul/matmul.h"

struct job {
    const struct conv *conv;
    const struct Conv2D_args *args;
    enum step step;
};

/* Writes the weights as the input gradient needs them: flipped[cin, patch of dy], with the taps reversed. */
static void flip_weights(const struct conv *conv, real_t *flipped)
{
    int kh = conv->rows.taps, kw = conv->columns.taps, taps = kh * kw;
    int channel_step = conv->hwc ? 1 : taps, tap_step = conv->hwc ? conv->cout : 1;
    struct range mine = my_share(conv->cin);
    for (int c = mine.first; c < mine.end; c++)
        for (int u = 0; u < kh; u++)
            for (int v = 0; v < kw; v++) {
                real_t *to = flipped + c * conv->cout * taps + (u * kw + v) * tap_step;
                for (int o = 0; o < conv->cout; o++)
                    to[o * channel_step] = *weight(&conv->w, o, c, kh - 1 - u, kw - 1 - v);
            }
}

static void add_bias(const struct conv *conv)
{
    struct range mine = my_share(conv->rows.out * conv->columns.out);
    for (int o = 0; o < conv->cout; o++) {
        float bias = conv->bias[o];
        real_t *y = pixel(&conv->y, o, 0, 0);
        for (int position = mine.first; position < mine.end; position++)
            put(y + position * conv->y.column, bias, 1);
    }
}

/* Describes the product image[channels,pixels] = filters[channels,patch] patches[patch,pixels] in CHW, or
 * its transpose in HWC. */
static struct product filtering(const struct job *job, const real_t *filters, real_t *image, int channels,
                                int patch, int pixels)
{
    const real_t *patches = job->args->i2c_buffer;
    if (job->conv->hwc)
        return product_of(as_stored(patches, patch), transposed(filters, patch), image, pixels, patch,
                          channels);
    return product_of(as_stored(filters, patch), as_stored(patches, pixels), image, channels, patch, pixels);
}

static struct product product_for(const struct job *job)
{
    const struct conv *conv = job->conv;
    int taps = conv->rows.taps * conv->columns.taps, patch = conv->cin * taps;
    int positions = conv->rows.out * conv->columns.out;
    if (job->step == FORWARD)
        return filtering(job, conv->w.data, conv->y.data, conv->cout, patch, positions);
    if (job->step == INPUT_GRAD)
        return filtering(job, job->args->bt_buffer, conv->x.data, conv->cin, conv->cout * taps,
                         conv->rows.in * conv->columns.in);
    struct matrix dy = {conv->y.data, conv->y.channel, conv->y.column};
    const real_t *buffer = job->args->i2c_buffer;
    struct matrix patches = conv->hwc ? as_stored(buffer, patch) : transposed(buffer, positions);
    return product_of(dy, patches, conv->w.data, conv->cout, positions, patch);
}

static void work(void *arg)
{
    const struct job *job = arg;
    const struct conv *conv = job->conv;
    conv_unfold(conv, job->step, job->args->i2c_buffer, conv->hwc, job->args->USE_DMA_IM2COL);
    if (job->step == INPUT_GRAD)
        flip_weights(conv, job->args->bt_buffer);
    pi_cl_team_barrier();

    struct product product = product_for(job);
    if (job->args->implementation == IMPL_PLAIN)
        matmul_plain(&product);
    else
        matmul_tuned(&product);

    if (conv->bias && job->step == FORWARD) {
        pi_cl_team_barrier();
        add_bias(conv);
    } else if (conv->bias) {
        conv2d_bias_grad((void *)conv);
    }
}

/* Computes one step of the convolution of x[cin,h,w] with w[cout,cin,kh,kw] into y[cout,ho,wo]. The
 * patches go in i2c_buffer, which holds cin*kh*kw*ho*wo floats, or cout*kh*kw*h*w for the input gradient.
 * That step also puts the flipped weights in bt_buffer. Only the master core calls it. */
void conv2d_by_im2col(const struct conv *conv, enum step step, const struct Conv2D_args *args)
{
    struct job job = {conv, args, step};
    pi_cl_team_fork(NUM_CORES, work, &job);
}
