/* A hook that does nothing, to measure the lowest possible cost of observing code in Unicorn. */
void empty_hook(void)
{
}
