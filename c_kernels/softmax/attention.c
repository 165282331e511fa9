/* Scaled dot-product attention. The tensors are [n,d], and each head has d / heads of the columns. A core
 * takes one token of one head at a time, so the n x n weights are never stored. */
#include <math.h>

#include "../common/share.h"
#include "../kernels.h"

struct sizes {
    int n, d, width; /* a head has `width` columns */
    float scale;
};

/* What the gradient keeps of the softmax of one query. Its weight for a key is exp(score - top) * share. */
struct query {
    float top, share;
    float mean; /* of the gradients of its weights, weighted by them */
};

static struct sizes sizes_of(int n, int d, int heads)
{
    return (struct sizes){n, d, d / heads, 1 / sqrtf(d / heads)};
}

/* Sets out[n] to the dot products of one[width] with each of the n rows of `all`, times `scale`. It is not
 * inlined, so that both passes of the gradient round each score in the same way. */
static NOINLINE void dot_products(const struct sizes *s, const real_t *one, const real_t *all, float scale,
                                  float *out)
{
    for (int j = 0; j < s->n; j++, all += s->d) {
        float sum = 0;
        for (int e = 0; e < s->width; e++)
            sum += (float)one[e] * all[e];
        out[j] = sum * scale;
    }
}

/* Sets out[width] to the sum of the n rows of `all`, each times its factor, times `scale`. */
static void combine(const struct sizes *s, const float *factors, const real_t *all, float scale, real_t *out)
{
    for (int e = 0; e < s->width; e++) {
        float sum = 0;
        for (int j = 0; j < s->n; j++)
            sum += factors[j] * all[j * s->d + e];
        out[e] = rounded(sum * scale);
    }
}

/* Writes the weights[n] of one query, but for the factor `share`. */
static struct query attend(const struct sizes *s, const real_t *q, const real_t *k, float *weights)
{
    dot_products(s, q, k, s->scale, weights);
    float top = weights[0], total = 0;
    for (int j = 1; j < s->n; j++)
        top = fmaxf(top, weights[j]);
    for (int j = 0; j < s->n; j++)
        total += weights[j] = expf(weights[j] - top);
    return (struct query){top, 1 / total, 0};
}

/* Computes y[n,d] = softmax(q k^T / sqrt(d / heads)) v in each head. Every core calls it. */
void attention(const real_t *q, const real_t *k, const real_t *v, real_t *y, float *scratch, int n, int d,
               int heads)
{
    const struct sizes s = sizes_of(n, d, heads);
    float *weights = scratch + pi_core_id() * n;
    struct range mine = my_share(heads * n);
    for (int item = mine.first; item < mine.end; item++) {
        int head = item / n * s.width, own = head + item % n * d;
        combine(&s, weights, v + head, attend(&s, q + own, k + head, weights).share, y + own);
    }
}

/* Computes dq, dk and dv[n,d] from dy[n,d]. A first pass over the queries gives dq, and a second over the
 * keys gives dk and dv. Every core calls it. */
void attention_input_grad(const real_t *q, const real_t *k, const real_t *v, const real_t *dy, real_t *dq,
                          real_t *dk, real_t *dv, float *scratch, int n, int d, int heads)
{
    const struct sizes s = sizes_of(n, d, heads);
    float *weights = scratch + 2 * pi_core_id() * n, *gradients = weights + n;
    struct query *queries = (struct query *)(scratch + 2 * NUM_CORES * n);
    struct range mine = my_share(heads * n);
    for (int item = mine.first; item < mine.end; item++) {
        int head = item / n * s.width, own = head + item % n * d;
        struct query query = attend(&s, q + own, k + head, weights);
        dot_products(&s, dy + own, v + head, 1, gradients);
        for (int j = 0; j < n; j++)
            query.mean += weights[j] * query.share * gradients[j];
        for (int j = 0; j < n; j++)
            gradients[j] = weights[j] * (gradients[j] - query.mean);
        combine(&s, gradients, k + head, query.share * s.scale, dq + own);
        queries[item] = query;
    }
    pi_cl_team_barrier();
    for (int item = mine.first; item < mine.end; item++) {
        int head = item / n * s.width, own = head + item % n * d;
        const struct query *of_head = queries + item / n * n;
        dot_products(&s, k + own, q + head, s.scale, weights);
        dot_products(&s, v + own, dy + head, 1, gradients);
        for (int i = 0; i < n; i++) {
            weights[i] = expf(weights[i] - of_head[i].top) * of_head[i].share;
            gradients[i] = weights[i] * (gradients[i] - of_head[i].mean);
        }
        combine(&s, gradients, q + head, s.scale, dk + own);
        combine(&s, weights, dy + head, 1, dv + own);
    }
}
