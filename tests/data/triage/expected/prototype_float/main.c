/* expect: undefined-behaviour, wrong prototype: scale takes a float */
double scale(double x);
int main(void)
{
    return scale(2.0) != 6.0; /* here */
}
