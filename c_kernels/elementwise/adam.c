/* The Adam optimiser. */
#include <math.h>

#include "../common/share.h"
#include "../kernels.h"

static float power(float base, int exponent)
{
    float result = 1;
    for (; exponent; exponent /= 2, base *= base)
        if (exponent % 2)
            result *= base;
    return result;
}

/* Updates the weights w[n] and the moments m[n] and v[n] in place, from the gradient dw[n]. Every core calls
 * it. */
void adam(real_t *w, const real_t *dw, real_t *m, real_t *v, int n, const struct adam_step *step)
{
    const struct adam_step s = *step;
    float share1 = 1 - s.beta1, share2 = 1 - s.beta2;
    float rate = s.rate / (1 - power(s.beta1, s.t)), unbias = 1 / (1 - power(s.beta2, s.t));
    struct range mine = my_share(n);
    for (int i = mine.first; i < mine.end; i++) {
        float gradient = dw[i];
        float first = s.beta1 * m[i] + share1 * gradient,
              second = s.beta2 * v[i] + share2 * gradient * gradient;
        w[i] = rounded(w[i] - rate * first / (sqrtf(second * unbias) + s.eps));
        m[i] = rounded(first);
        v[i] = rounded(second);
    }
}
