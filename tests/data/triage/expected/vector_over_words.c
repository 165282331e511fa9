/* expect: undefined-behaviour, aliasing */
__attribute__((noinline)) int clear_pair(int *word, v2s *pair)
{
    *word = 7;
    *pair = (v2s){0, 0}; /* here */
    return *word;
}
int storage, *volatile p = &storage;
int main(void) { return clear_pair(p, (v2s *)p); }
