/* expect: undefined-behaviour, wrong prototype: is_negative takes a signed char */
int is_negative(int x);
int main(void)
{
    return !is_negative(200); /* here */
}
