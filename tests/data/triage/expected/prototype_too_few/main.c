/* expect: undefined-behaviour, wrong prototype: offset reads argument 3 */
int offset();
int main(void)
{
    return offset(2, 3) != 6; /* here */
}
