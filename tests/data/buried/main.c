#include <stdio.h>

#include "signal.h"

static float input[N], output[N];

static int check_0(void)
{
    filter_0(input, output, N);
    return measure_0(output, N) != 147.0f;
}

static int check_1(void)
{
    filter_1(input, output, N);
    return measure_1(output, N) != 56.0f;
}

static int check_2(void)
{
    filter_2(input, output, N);
    return measure_2(output, N) != 120.0f;
}

static int check_3(void)
{
    filter_3(input, output, N);
    return measure_3(output, N) != 114.0f;
}

static int check_4(void)
{
    filter_4(input, output, N);
    return measure_4(output, N) != 135.0f;
}

static int check_5(void)
{
    filter_5(input, output, N);
    return measure_5(output, N) != 120.0f;
}

static int check_6(void)
{
    filter_6(input, output, N);
    return measure_6(output, N) != 102.0f;
}

static int check_7(void)
{
    filter_7(input, output, N);
    return measure_7(output, N) != 58.0f;
}

static int check_8(void)
{
    filter_8(input, output, N);
    return measure_8(output, N) != 182.0f;
}

static int check_9(void)
{
    filter_9(input, output, N);
    return measure_9(output, N) != 72.0f;
}

static int check_stages(void)
{
    volatile int passes = 3;
    stage[0].sum = 6.0f;
    stage[0].peak = 2.5f;
    drain(passes);
    return !(stage[STAGES].sum == 0.0f && stage[STAGES].peak == 2.5f);
}

int main(void)
{
    int failures = 0;
    for (int i = 0; i < N; i++)
        input[i] = (float)(i * 7 % 11 - 3);
    failures += check_0();
    failures += check_1();
    failures += check_2();
    failures += check_3();
    failures += check_4();
    failures += check_stages();
    failures += check_5();
    failures += check_6();
    failures += check_7();
    failures += check_8();
    failures += check_9();
    printf("%d failures\n", failures);
    return failures;
}
