#include "signal.h"

struct stats stage[STAGES + 1], latest;

static float gain(int i)
{
    return i % 2 ? 1.0f : 2.0f;
}

float measure_0(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 0; i < n; i += 1)
        if (x[i] > -4.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_1(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 1; i < n; i += 2)
        if (x[i] > -3.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_2(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 2; i < n; i += 1)
        if (x[i] > -2.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_3(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 0; i < n; i += 2)
        if (x[i] > -1.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_4(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 1; i < n; i += 1)
        if (x[i] > 0.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_5(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 2; i < n; i += 2)
        if (x[i] > 1.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_6(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 0; i < n; i += 1)
        if (x[i] > 2.0f)
            total += gain(i) * x[i];
    return total;
}

void drain(int passes)
{
    for (int s = 0; s < STAGES; s++)
        for (int p = 0; p < passes; p++) {
            latest = stage[s];
            stage[s + 1] = latest;
            stage[s].sum = 0.0f;
        }
}

float measure_7(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 1; i < n; i += 2)
        if (x[i] > 3.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_8(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 2; i < n; i += 1)
        if (x[i] > 4.0f)
            total += gain(i) * x[i];
    return total;
}

float measure_9(const float *x, int n)
{
    float total = 0.0f;
    for (int i = 0; i < n; i += 2)
        if (x[i] > 5.0f)
            total += gain(i) * x[i];
    return total;
}
