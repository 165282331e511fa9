/* Depthwise convolution at stride 1 without padding, where every tap falls inside the input. */
#include "../common/conv.h"

/* Computes y[c,ho,wo] by convolving each channel of x[c,h,w] with its own filter in w[c,kh,kw]. Every core
 * calls it. */
void dw_kernel_forward(void *arg)
{
    const struct conv *conv = arg;
    struct range mine = my_share(conv->cout * conv->rows.out);
    for (int item = mine.first; item < mine.end; item++) {
        int c = item / conv->rows.out, ho = item % conv->rows.out;
        for (int wo = 0; wo < conv->columns.out; wo++) {
            float sum = 0;
            for (int u = 0; u < conv->rows.taps; u++)
                for (int v = 0; v < conv->columns.taps; v++)
                    sum += (float)*weight(&conv->w, c, 0, u, v) * *pixel(&conv->x, c, ho + u, wo + v);
            *pixel(&conv->y, c, ho, wo) = rounded(sum);
        }
    }
}

/* Computes the weight gradient dw[c,kh,kw] from x[c,h,w] and dy[c,ho,wo]. Every core calls it. */
void dw_kernel_weight_grad(void *arg)
{
    const struct conv *conv = arg;
    struct range mine = my_share(conv->cout * conv->rows.taps);
    for (int item = mine.first; item < mine.end; item++) {
        int c = item / conv->rows.taps, u = item % conv->rows.taps;
        for (int v = 0; v < conv->columns.taps; v++) {
            float sum = 0;
            for (int ho = 0; ho < conv->rows.out; ho++)
                for (int wo = 0; wo < conv->columns.out; wo++)
                    sum += (float)*pixel(&conv->y, c, ho, wo) * *pixel(&conv->x, c, ho + u, wo + v);
            put(weight(&conv->w, c, 0, u, v), sum, conv->accumulate);
        }
    }
}

/* Computes the input gradient dx[c,h,w] from dy[c,ho,wo] and w[c,kh,kw]. Every core calls it. */
void dw_kernel_input_grad(void *arg)
{
    const struct conv *conv = arg;
    struct range mine = my_share(conv->cin * conv->rows.in);
    for (int item = mine.first; item < mine.end; item++) {
        int c = item / conv->rows.in, hi = item % conv->rows.in;
        int u_min = imax(0, hi - conv->rows.out + 1), u_max = imin(conv->rows.taps - 1, hi);
        for (int wi = 0; wi < conv->columns.in; wi++) {
            int v_min = imax(0, wi - conv->columns.out + 1), v_max = imin(conv->columns.taps - 1, wi);
            float sum = 0;
            for (int u = u_min; u <= u_max; u++)
                for (int v = v_min; v <= v_max; v++)
                    sum += (float)*weight(&conv->w, c, 0, u, v) * *pixel(&conv->y, c, hi - u, wi - v);
            *pixel(&conv->x, c, hi, wi) = rounded(sum);
        }
    }
}
