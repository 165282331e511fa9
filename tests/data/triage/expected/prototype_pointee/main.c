/* expect: undefined-behaviour, wrong prototype: first */
typedef int sample;
int first(const sample *x); /* here */
sample x[2] = {1, 2};
int main(void) { return first(x) != 1; }
