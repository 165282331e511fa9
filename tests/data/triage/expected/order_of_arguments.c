/* expect: source-bug, order of evaluation */
struct { unsigned depth : 4; } stack = {2};
static int pop(void) { return stack.depth--; }
int level = 2;
static int lower(void) { return level--; }
static int difference(int a, int b) { return a - b; }
#define DROP() difference(lower(), level)
int main(void)
{
    int height = stack.depth * 0 + pop();
    int drop = DROP(); /* here */
    return drop != 0 || height != 2;
}
