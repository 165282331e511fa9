/* expect: undefined-behaviour, aliasing */
struct tile { v2s pair; } tile;
__attribute__((noinline)) int first_lane(float *raw)
{
    tile.pair = (v2s){5, 6};
    *raw = 0.0f; /* here */
    return tile.pair[0];
}
void *volatile p = &tile;
int main(void) { return first_lane(p); }
