/* The mean and the variance that a normalisation divides by. */
#pragma once

#include <math.h>

#include "../common/share.h"
#include "../kernels.h"

/* The elements that are normalised together: `runs` runs of `length`, which begin `stride` apart. */
struct group {
    int runs, length, stride;
};

struct moments {
    float mean, variance;
};

#define FOR_EACH_ELEMENT(at, group)                                                                          \
    for (int run = 0; run < group.runs; run++)                                                               \
        for (int at = run * group.stride, end = at + group.length; at < end; at++)

static inline float share_of_one(struct group group)
{
    return 1.0f / (group.runs * group.length);
}

/* It takes two passes, because the mean square less the squared mean cancels when the mean is large. */
static inline struct moments moments_of(const real_t *x, struct group group, int is_centred)
{
    float mean = 0, squares = 0;
    if (is_centred)
        FOR_EACH_ELEMENT (at, group) {
            mean += x[at];
        }
    mean *= share_of_one(group);
    FOR_EACH_ELEMENT (at, group) {
        squares += (x[at] - mean) * (x[at] - mean);
    }
    return (struct moments){mean, squares * share_of_one(group)};
}

static inline float scale_for(struct moments moments, float eps)
{
    return 1 / sqrtf(moments.variance + eps);
}
