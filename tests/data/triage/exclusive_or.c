/* Sound. It goes wrong if a compiler emits `or` for `xor`. */
volatile int key = 6, text = 3;
__attribute__((noinline)) int mix(int a, int b) { return a ^ b; }
static int same(int x) { return x; }
int main(void) { return mix(same(key), same(text)) != 5; }
