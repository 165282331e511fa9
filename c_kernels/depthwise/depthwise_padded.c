/* Depthwise convolution with any stride and padding. The valid ranges are worked out first, so the inner
 * loops have no bounds test. */
#include "../common/conv.h"

/* Computes y[c,ho,wo] by convolving each channel of x[c,h,w] with its own filter in w[c,kh,kw]. Every core
 * calls it. */
void dw_kernel_forward_padded(void *arg)
{
    const struct conv *conv = arg;
    const struct axis *rows = &conv->rows, *columns = &conv->columns;
    struct range mine = my_share(conv->cout * rows->out);
    for (int item = mine.first; item < mine.end; item++) {
        int c = item / rows->out, ho = item % rows->out;
        struct range us = taps_of_output(rows, ho);
        for (int wo = 0; wo < columns->out; wo++) {
            struct range vs = taps_of_output(columns, wo);
            float sum = 0;
            for (int u = us.first; u < us.end; u++)
                for (int v = vs.first; v < vs.end; v++)
                    sum += (float)*weight(&conv->w, c, 0, u, v) *
                           *pixel(&conv->x, c, input_of(rows, ho, u), input_of(columns, wo, v));
            *pixel(&conv->y, c, ho, wo) = rounded(sum);
        }
    }
}

/* Computes the weight gradient dw[c,kh,kw] from x[c,h,w] and dy[c,ho,wo]. Every core calls it. */
void dw_kernel_weight_grad_padded(void *arg)
{
    const struct conv *conv = arg;
    const struct axis *rows = &conv->rows, *columns = &conv->columns;
    struct range mine = my_share(conv->cout * rows->taps);
    for (int item = mine.first; item < mine.end; item++) {
        int c = item / rows->taps, u = item % rows->taps;
        struct range hos = outputs_of_tap(rows, u);
        int ho_min = hos.first, ho_max = hos.end - 1;
        for (int v = 0; v < columns->taps; v++) {
            struct range wos = outputs_of_tap(columns, v);
            int wo_min = wos.first, wo_max = wos.end - 1;
            float sum = 0;
            for (int ho = ho_min; ho <= ho_max; ho++)
                for (int wo = wo_min; wo <= wo_max; wo++)
                    sum += (float)*pixel(&conv->y, c, ho, wo) *
                           *pixel(&conv->x, c, input_of(rows, ho, u), input_of(columns, wo, v));
            put(weight(&conv->w, c, 0, u, v), sum, conv->accumulate);
        }
    }
}

/* Computes the input gradient dx[c,h,w] from dy[c,ho,wo] and w[c,kh,kw]. Every core calls it. */
void dw_kernel_input_grad_padded(void *arg)
{
    const struct conv *conv = arg;
    const struct axis *rows = &conv->rows, *columns = &conv->columns;
    struct range mine = my_share(conv->cin * rows->in);
    for (int item = mine.first; item < mine.end; item++) {
        int c = item / rows->in, hi = item % rows->in;
        struct range hos = outputs_of_input(rows, hi);
        int ho_min = hos.first, ho_max = hos.end - 1;
        for (int wi = 0; wi < columns->in; wi++) {
            struct range wos = outputs_of_input(columns, wi);
            int wo_min = wos.first, wo_max = wos.end - 1;
            float sum = 0;
            for (int ho = ho_min; ho <= ho_max; ho++)
                for (int wo = wo_min; wo <= wo_max; wo++)
                    sum += (float)*pixel(&conv->y, c, ho, wo) *
                           *weight(&conv->w, c, 0, hi - input_of(rows, ho, 0), wi - input_of(columns, wo, 0));
            *pixel(&conv->x, c, hi, wi) = rounded(sum);
        }
    }
}
