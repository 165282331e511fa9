/* A small signal chain. One of its functions meets a real fault of GCC 12.2. */
#pragma once

#define N 24
#define STAGES 6

struct stats { float lo, hi, mean, sum, peak; };
extern struct stats stage[STAGES + 1], latest;

void filter_0(const float *x, float *y, int n);
void filter_1(const float *x, float *y, int n);
void filter_2(const float *x, float *y, int n);
void filter_3(const float *x, float *y, int n);
void filter_4(const float *x, float *y, int n);
void filter_5(const float *x, float *y, int n);
void filter_6(const float *x, float *y, int n);
void filter_7(const float *x, float *y, int n);
void filter_8(const float *x, float *y, int n);
void filter_9(const float *x, float *y, int n);
float measure_0(const float *x, int n);
float measure_1(const float *x, int n);
float measure_2(const float *x, int n);
float measure_3(const float *x, int n);
float measure_4(const float *x, int n);
float measure_5(const float *x, int n);
float measure_6(const float *x, int n);
float measure_7(const float *x, int n);
float measure_8(const float *x, int n);
float measure_9(const float *x, int n);
void drain(int passes);
