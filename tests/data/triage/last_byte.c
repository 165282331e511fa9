/* Sound. A wider store than the source's runs past the end of `flags`, and changes no result. */
char flags[5];
__attribute__((noinline)) void mark(char *flag) { *flag = 1; }
char *volatile last = &flags[4];
int main(void)
{
    mark(last);
    return flags[4] != 1;
}
