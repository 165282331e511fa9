/* expect: source-bug, `char` is unsigned here */
char weights[2] = {-3, 2};
int main(void) { return weights[0] * 4 + weights[1] != -10; }
