/* expect: undefined-behaviour, wrong prototype: floorf takes a float */
double floorf(double);
volatile double x = 2.5;
int main(void)
{
    return floorf(x) != 2.0; /* here */
}
