#include "signal.h"

static float gain(int i)
{
    return (float)(i % 3 + 1);
}

void filter_0(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 1 ? x[i - 1] : 0.0f;
        y[i] = gain(i + 0) * x[i] - left;
    }
}

void filter_1(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 2 ? x[i - 2] : 0.0f;
        y[i] = gain(i + 1) * x[i] - left;
    }
}

void filter_2(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 3 ? x[i - 3] : 0.0f;
        y[i] = gain(i + 2) * x[i] - left;
    }
}

void filter_3(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 4 ? x[i - 4] : 0.0f;
        y[i] = gain(i + 3) * x[i] - left;
    }
}

void filter_4(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 1 ? x[i - 1] : 0.0f;
        y[i] = gain(i + 4) * x[i] - left;
    }
}

void filter_5(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 2 ? x[i - 2] : 0.0f;
        y[i] = gain(i + 5) * x[i] - left;
    }
}

void filter_6(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 3 ? x[i - 3] : 0.0f;
        y[i] = gain(i + 6) * x[i] - left;
    }
}

void filter_7(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 4 ? x[i - 4] : 0.0f;
        y[i] = gain(i + 7) * x[i] - left;
    }
}

void filter_8(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 1 ? x[i - 1] : 0.0f;
        y[i] = gain(i + 8) * x[i] - left;
    }
}

void filter_9(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        float left = i >= 2 ? x[i - 2] : 0.0f;
        y[i] = gain(i + 9) * x[i] - left;
    }
}
