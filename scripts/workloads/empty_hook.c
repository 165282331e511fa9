/* A hook that does nothing: the least that watching Unicorn can cost. */
void empty_hook(void)
{
}
