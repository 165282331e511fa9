/* expect: undefined-behaviour, aliasing */
typedef float floats __attribute__((vector_size(8)));
typedef unsigned words __attribute__((vector_size(8)));
__attribute__((noinline)) float magnitude(floats *x, words *bits, int i)
{
    x[i] = (floats){-1.0f, -2.0f};
    bits[i] &= 0x7fffffffu; /* here */
    return x[i][0] + x[i][1];
}
floats data[2], *volatile p = data;
int main(void) { return magnitude(p, (words *)p, 1) != 3.0f; }
