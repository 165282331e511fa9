/* The scaled sum of any number of tensors. */
#include "../common/share.h"
#include "../kernels.h"

/* One pass adds at most this many inputs, so that their pointers and scales stay in registers. */
#define SUM_PASS 4

SPECIALISED void add_inputs(const real_t *const *inputs, const real_t *scales, int count, real_t *y,
                            struct range mine, int accumulate)
{
    const real_t *from[SUM_PASS];
    float scale[SUM_PASS];
    for (int t = 0; t < count; t++) {
        from[t] = inputs[t];
        scale[t] = scales[t];
    }
    for (int i = mine.first; i < mine.end; i++) {
        float sum = accumulate ? (float)y[i] : 0;
        for (int t = 0; t < count; t++)
            sum += scale[t] * from[t][i];
        y[i] = rounded(sum);
    }
}

/* Computes y[n] as the sum of `count` tensors inputs[t][n], each multiplied by scales[t]. Every core calls
 * it. y may be inputs[0], because the first pass reads each element of inputs[0] before it writes that of
 * y. */
void scaled_sum(const real_t *const *inputs, const real_t *scales, int count, real_t *y, int n)
{
    struct range mine = my_share(n);
    int done = 0;
    for (; done + SUM_PASS <= count; done += SUM_PASS)
        add_inputs(inputs + done, scales + done, SUM_PASS, y, mine, done > 0);
    if (done < count)
        add_inputs(inputs + done, scales + done, count % SUM_PASS, y, mine, done > 0);
}
