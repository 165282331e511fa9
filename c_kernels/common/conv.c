/* Fills in the description of a convolution, which conv2d, depthwise and im2col all use. */
#include "conv.h"

static void pack_image(struct image *image, int channels, int height, int width, int hwc)
{
    image->channel = hwc ? 1 : height * width;
    image->row = hwc ? width * channels : width;
    image->column = hwc ? channels : 1;
}

void conv_pack(struct conv *conv)
{
    pack_image(&conv->x, conv->cin, conv->rows.in, conv->columns.in, conv->hwc);
    pack_image(&conv->y, conv->cout, conv->rows.out, conv->columns.out, conv->hwc);

    /* Depthwise weights are [c, kh, kw] in both layouts. */
    int taps = conv->rows.taps * conv->columns.taps, interleaved = conv->hwc && !conv->depthwise;
    int inputs = conv->groups > 1 ? conv->cin / conv->groups : conv->cin; /* of one filter */
    conv->w.out = conv->depthwise ? taps : taps * inputs;
    conv->w.in = interleaved ? 1 : taps;
    conv->w.column = interleaved ? inputs : 1;
    conv->w.row = conv->w.column * conv->columns.taps;
}

void conv_bind(struct conv *conv, enum step step, const struct blob *input, const struct blob *coeff,
               const struct blob *output)
{
    conv->cin = input->C;
    conv->cout = output->C;
    conv->rows.in = input->H;
    conv->rows.out = output->H;
    conv->rows.taps = coeff->H;
    conv->columns.in = input->W;
    conv->columns.out = output->W;
    conv->columns.taps = coeff->W;
    conv->x.data = step == INPUT_GRAD ? input->diff : input->data;
    conv->w.data = step == WEIGHT_GRAD ? coeff->diff : coeff->data;
    conv->y.data = step == FORWARD ? output->data : output->diff;
    conv_pack(conv);
}

/* The inputs at offset, offset + stride, ... are multiplied by only every stride-th tap. In reverse order,
 * those taps form a filter that slides over the outputs at stride 1. Describes that filter in `reversed`,
 * and returns the tap at which it starts. */
static int reverse_axis(const struct axis *axis, int offset, struct axis *reversed)
{
    int ahead = steps_below(offset + axis->pad + 1, axis->stride) - 1;
    int lowest_tap = offset + axis->pad - ahead * axis->stride;
    int taps = steps_below(axis->taps - lowest_tap, axis->stride);
    *reversed = (struct axis){.in = axis->out,
                              .out = steps_below(axis->in - offset, axis->stride),
                              .taps = taps,
                              .stride = 1,
                              .pad = taps - 1 - ahead};
    return taps ? lowest_tap + (taps - 1) * axis->stride : 0;
}

/* Computes the input gradient dx[cin,h,w] from dy[cout,ho,wo] and w[cout,cin,kh,kw]. Every core calls it.
 *
 * It runs one forward convolution, called a phase, for each offset within the stride. That avoids
 * multiplying by the zeros of a dilated dy. The phases write different pixels, so they need no barrier
 * between them. */
void conv_input_grad_by_phases(const struct conv *conv, conv_kernel *forward)
{
    const struct image *dx = &conv->x;
    const struct filter *w = &conv->w;
    int down = conv->rows.stride, across = conv->columns.stride;
    struct conv phase;
    phase.cin = conv->cout;
    phase.cout = conv->cin;
    phase.x = conv->y;
    phase.y = (struct image){NULL, dx->channel, dx->row * down, dx->column * across};
    phase.w = (struct filter){NULL, w->in, w->out, -w->row * down, -w->column * across};
    phase.bias = NULL;
    phase.hwc = conv->hwc;
    phase.depthwise = conv->depthwise;
    phase.accumulate = conv->accumulate;
    phase.row_dilation = conv->row_dilation;
    phase.column_dilation = conv->column_dilation;
    for (int i = 0; i < imin(down, conv->rows.in); i++) {
        int u = reverse_axis(&conv->rows, i, &phase.rows);
        for (int j = 0; j < imin(across, conv->columns.in); j++) {
            int v = reverse_axis(&conv->columns, j, &phase.columns);
            phase.y.data = pixel(dx, 0, i, j);
            phase.w.data = weight(w, 0, 0, u, v);
            forward(&phase);
        }
    }
}
