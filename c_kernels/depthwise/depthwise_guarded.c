/* Depthwise convolution with a bounds test in the inner loop. This form has been reported as miscompiled by
 * RISC-V GCC at -O3 -ffast-math, and is here to be compared with depthwise_padded.c. */
#include "../common/conv.h"

/* Computes y[c,ho,wo] by convolving each channel of x[c,h,w] with its own filter in w[c,kh,kw]. Every core
 * calls it. */
void dw_kernel_forward_guarded(void *arg)
{
    const struct conv *conv = arg;
    const struct axis *rows = &conv->rows, *columns = &conv->columns;
    struct range mine = my_share(conv->cout);
    for (int c = mine.first; c < mine.end; c++)
        for (int ho = 0; ho < rows->out; ho++)
            for (int wo = 0; wo < columns->out; wo++) {
                float sum = 0;
                for (int u = 0; u < rows->taps; u++)
                    for (int v = 0; v < columns->taps; v++) {
                        int hi = input_of(rows, ho, u), wi = input_of(columns, wo, v);
                        if (hi >= 0 && hi < rows->in && wi >= 0 && wi < columns->in)
                            sum += (float)*weight(&conv->w, c, 0, u, v) * *pixel(&conv->x, c, hi, wi);
                    }
                *pixel(&conv->y, c, ho, wo) = rounded(sum);
            }
}

/* Computes the weight gradient dw[c,kh,kw] from x[c,h,w] and dy[c,ho,wo]. Every core calls it. */
void dw_kernel_weight_grad_guarded(void *arg)
{
    const struct conv *conv = arg;
    const struct axis *rows = &conv->rows, *columns = &conv->columns;
    struct range mine = my_share(conv->cout);
    for (int c = mine.first; c < mine.end; c++)
        for (int u = 0; u < rows->taps; u++)
            for (int v = 0; v < columns->taps; v++) {
                float sum = 0;
                for (int ho = 0; ho < rows->out; ho++)
                    for (int wo = 0; wo < columns->out; wo++) {
                        int hi = input_of(rows, ho, u), wi = input_of(columns, wo, v);
                        if (hi >= 0 && hi < rows->in && wi >= 0 && wi < columns->in)
                            sum += (float)*pixel(&conv->y, c, ho, wo) * *pixel(&conv->x, c, hi, wi);
                    }
                put(weight(&conv->w, c, 0, u, v), sum, conv->accumulate);
            }
}

/* Computes the input gradient dx[c,h,w] from dy[c,ho,wo] and w[c,kh,kw]. Every core calls it. */
void dw_kernel_input_grad_guarded(void *arg)
{
    const struct conv *conv = arg;
    const struct axis *rows = &conv->rows, *columns = &conv->columns;
    struct range mine = my_share(conv->cin);
    for (int c = mine.first; c < mine.end; c++)
        for (int hi = 0; hi < rows->in; hi++)
            for (int wi = 0; wi < columns->in; wi++) {
                float sum = 0;
                for (int u = 0; u < rows->taps; u++)
                    for (int v = 0; v < columns->taps; v++) {
                        int down = hi + rows->pad - u, across = wi + columns->pad - v;
                        int ho = down / rows->stride, wo = across / columns->stride;
                        if (down >= 0 && down % rows->stride == 0 && ho < rows->out && across >= 0 &&
                            across % columns->stride == 0 && wo < columns->out)
                            sum += (float)*weight(&conv->w, c, 0, u, v) * *pixel(&conv->y, c, ho, wo);
                    }
                *pixel(&conv->x, c, hi, wi) = rounded(sum);
            }
}
